#pragma once

#include <map>

#include "stand_in/invitations.hpp"
#include "transport/chunked_messages.hpp"
#include "transport/slots.hpp"

namespace tutti::mpi {

/// Messages from a GPU, whose chunks are staged one by one, under credit-based flow control. A receiver posts receives
/// for a sender's chunks ahead of time, and its invitations give the sender one **credit** for each. A message goes in
/// chunks only if there are credits for all. So its send completes as soon as the receiver is in any call of the MPI's,
/// and leaves nothing for the sender's later calls.
///
/// The chunks from one rank to another are numbered, and a header names the first of its message.
class PipelinedMessages final : public ChunkedMessages {
 public:
  /// `world` is the copy on which the transport runs.
  PipelinedMessages(Options options, CommHandle world);

  /// Whether a message of this length is worth its chunks.
  bool may_pipeline(std::size_t bytes) const { return bytes >= std::max(least_bytes, 2 * chunk_bytes_); }

  /// Enters a pending receive of up to `bytes` from a rank of the job, and posts receives for its chunks.
  void expect(int sender, std::size_t bytes);
  void stop_expecting(int sender, std::size_t bytes);

  bool suits(const Buffer& data) const override { return data.device != nullptr && may_pipeline(data.bytes); }
  Ticket describe(Header& header, int receiver, const Buffer& data, std::uint8_t real_bytes) override;
  void dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) override;
  Ticket accept(const Header& header, const Buffer& data, bool is_shared) override;
  bool advance(Ticket& ticket) override;

  Invitations invitations;

 private:
  /// For all senders together. It bounds the memory, and the length of the MPI's posted queue.
  static constexpr std::size_t most_posted_chunks = 256;

  struct Message;

  struct Chunk {
    std::shared_ptr<Message> send;        ///< null for a receive
    std::unique_ptr<std::byte[]> memory;  ///< of a receive. It is not pinned, since a reset of the GPU would free that.
    bool has_arrived = false;
  };

  struct Sender {
    std::uint32_t credits = 0;           ///< given so far, which is the number of the next chunk to be posted
    std::map<std::uint32_t, int> slots;  ///< of the chunks that are posted or unread, by their numbers
    std::size_t expected_chunks = 0;     ///< of the pending receives
  };

  struct Receiver {
    std::uint32_t sent_chunks = 0;
    bool has_failed = false;  ///< some chunks of a message are missing, so later ones would have the wrong numbers
  };

  std::size_t chunks_in(std::size_t bytes) const { return divide_up(bytes, chunk_bytes_); }
  /// No message of the full length of a very long receive can go in chunks, so that gets a share for shorter ones.
  std::size_t expected_in(std::size_t bytes) const {
    return chunks_in(bytes) <= most_posted_chunks ? chunks_in(bytes) : most_posted_chunks / 4;
  }
  void post(int sender, int slot);
  void grow(int sender, std::size_t chunks);
  void take_arrived(Message& message);
  void poll();

  std::size_t chunk_bytes_;
  Slots<Chunk> chunks_;
  std::size_t posted_chunks_ = 0;
  /// The chunks that a sender has lacked. Other senders give that many back as they use their spare ones.
  std::size_t missing_chunks_ = 0;
  std::unordered_map<int, Sender> senders_;
  std::unordered_map<int, Receiver> receivers_;
};

}  // namespace tutti::mpi
