#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.hpp"

// What the ranks of a node send each other. Records from one rank to another arrive in order.
namespace tutti::p2p {

/// MPI_ANY_SOURCE and MPI_ANY_TAG in the envelope of a receive.
inline constexpr int any = -1;

/// What a message is matched by.
struct Envelope {
  std::uint64_t context = 0;  ///< tells communicators apart
  std::int32_t source = 0;    ///< the sender's rank in the communicator
  std::int32_t tag = 0;

  bool operator==(const Envelope&) const = default;

  bool has_wildcard() const { return (source | tag) < 0; }

  /// For the envelope of a receive.
  bool matches(const Envelope& message) const {
    return context == message.context && (source == any || source == message.source) &&
           (tag == any || tag == message.tag);
  }

  /// Its upper bits are the best mixed.
  std::uint64_t hash() const {
    return (context ^ (std::uint64_t{static_cast<std::uint32_t>(tag)} << 32 | static_cast<std::uint32_t>(source))) *
           0x9e3779b97f4a7c15U;
  }
};

/// How the data of a message travels that is not one eager record.
enum class Protocol : std::uint8_t {
  stream,      ///< in fragments, right behind the announcement
  on_request,  ///< in fragments, once the receiver has matched it
  rendezvous,  ///< outside the queues, as the sender's descriptor says
  self,        ///< straight from the send's buffer, since a rank sends to itself
};

/// The payload of each record that holds no data. An id is the address of an operation in its own process.
struct Control {
  std::uint64_t send_id = 0;
  std::uint64_t value = 0;  ///< as the record's kind says
  std::uint32_t slot = 0;   ///< of a rendezvous's descriptor
  Protocol protocol = Protocol::stream;
  bool is_synchronous = false;
};

struct Record {
  enum class Kind : std::uint16_t {
    eager,         ///< a whole message
    announcement,  ///< the request to send of any other message; the value is its length
    fragment,      ///< the next bytes of the latest stream
    match,         ///< to a sender that waits for it; the value is the receive's id
    stream,        ///< starts the fragments of a message on request; the value is the receive's id
    cancel,        ///< asks the receiver to drop an unexpected message
    cancel_reply,  ///< the value says whether it has
    close,         ///< asks a sender to leave this context's later messages to the MPI
    close_reply,   ///< follows the last that it has not
    ring,          ///< the sender's later records are in the ring with this number
  };

  /// The most that shares the header's cache line. A longer payload starts on the next line.
  static constexpr std::size_t inline_bytes = 40;

  static constexpr std::size_t bytes_for(std::size_t length) {
    return length <= inline_bytes ? line_bytes : line_bytes + round_up(length, line_bytes);
  }

  std::byte* payload(std::size_t its_length) {
    return reinterpret_cast<std::byte*>(this) + (its_length <= inline_bytes ? sizeof(Record) : line_bytes);
  }

  std::atomic<std::uint32_t> flag;  ///< the queue's, and written last
  Kind kind;
  std::uint16_t length;  ///< of the payload
  Envelope envelope;
};

static_assert(sizeof(Record) + Record::inline_bytes == line_bytes && sizeof(Control) <= Record::inline_bytes);

}  // namespace tutti::p2p
