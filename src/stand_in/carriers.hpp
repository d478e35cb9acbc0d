#pragma once

#include <bit>

#include "native/addresses.hpp"
#include "p2p/inbound.hpp"
#include "transport/compression/compressed_messages.hpp"

namespace tutti::mpi {

/// The two carriers of a message's data, after the MPI has matched its request to send: the rendezvous protocol within
/// a node, and compression between nodes. Either may be null.
struct Carriers {
  /// A message on its way in.
  struct Arrival {
    Incoming near;
    CompressedMessages::Ticket far;
  };

  Inbound* inbound = nullptr;
  CompressedMessages* compressed_messages = nullptr;

  bool exist() const { return inbound != nullptr || compressed_messages != nullptr; }

  /// Whether a receive from `source` can meet a request to send.
  bool may_bring(const Addresses& addresses, int source) const {
    return (inbound != nullptr && addresses.may_be_near(source)) || addresses.may_be_far(source);
  }

  /// The same for a message that has come, and is as long as a request to send.
  bool may_have_sent(const Addresses& addresses, int source, int tag) const {
    const int sender = addresses.node_rank(source);
    return addresses.may_be_far(source) || (inbound != nullptr && sender >= 0 && inbound->may_expect(sender, tag));
  }

  /// The length of the message that these bytes stand for, if they do.
  std::optional<std::size_t> length_of(const RequestToSend& bytes) const {
    const std::optional<std::size_t> near = inbound != nullptr ? inbound->length_of(bytes) : std::nullopt;
    return near || compressed_messages == nullptr
               ? near
               : compressed_messages->length_of(std::bit_cast<CompressedMessages::Header>(bytes));
  }

  /// The same, and starts to receive it.
  std::optional<std::size_t> accept(Arrival& arrival, const RequestToSend& bytes, const Buffer& data,
                                    bool is_shared = false) const {
    if (inbound != nullptr && inbound->accept(arrival.near, bytes, data)) return arrival.near.sent_bytes;
    const auto header = std::bit_cast<CompressedMessages::Header>(bytes);
    const std::optional<std::size_t> length =
        compressed_messages != nullptr ? compressed_messages->length_of(header) : std::nullopt;
    if (length) arrival.far = compressed_messages->accept(header, data, is_shared);
    return length;
  }

  bool has_ended(Arrival& arrival) const {
    return arrival.far ? compressed_messages->advance(arrival.far) : arrival.near.done;
  }
};

}  // namespace tutti::mpi
