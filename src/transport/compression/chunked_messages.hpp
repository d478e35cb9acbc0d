#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>

#include "kernels/buffer.hpp"
#include "transport/compression/compressor.hpp"
#include "transport/slots.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Long point-to-point messages between nodes. The caller sends a Header in place of each message, so that the MPI
/// still does the matching and ordering. The data follows in chunks over the transport: one is compressed, or else
/// copied from a GPU, while the one before is in flight and a third is decompressed or copied to a GPU. One thread uses
/// it at a time.
class ChunkedMessages {
 public:
  static constexpr std::size_t least_bytes = 32 * kib;
  static constexpr std::size_t most_bytes = 1024 * mib;
  /// Each takes one of the transport's tags, from 0.
  static constexpr int most_messages = 1024;

  /// A random value per job, which the program never sees. It tells a Header from the program's data.
  using Seal = std::array<std::uint64_t, 2>;

  struct Header {
    std::int32_t sender = 0;  ///< its rank in the job
    std::int32_t tag = 0;     ///< of the chunks
    std::uint64_t bytes = 0;
    Seal seal{};
  };

  struct Load;
  /// The handle of a send or a receive. `advance` resets it on completion.
  using Ticket = std::shared_ptr<Load>;

  /// `chunk_bytes` is the same on all ranks; 0 fits it to the message. Without `compression` only messages from a GPU
  /// go in chunks.
  ChunkedMessages(std::unique_ptr<Transport> transport, int job_rank, Seal seal, Compression* compression,
                  std::size_t chunk_bytes);

  bool compresses() const { return compressor_.has_value(); }
  /// Whether a message of this length from a GPU is worth its chunks.
  bool may_pipeline(std::size_t bytes) const {
    return !compresses() && bytes >= least_bytes && bytes <= most_bytes && bytes >= 2 * chunk_bytes_for(bytes);
  }

  /// Prepares a send, and writes the header for the caller to send. Null if the message should go whole.
  Ticket describe(Header& header, int receiver, const Buffer& data, std::uint8_t real_bytes);

  /// Starts all the chunks, after which the buffer is no longer needed. It calls `meanwhile` between them.
  void dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile);

  /// The length of the message that a header announces. Empty if these bytes are not a header.
  std::optional<std::size_t> length_of(const Header& bytes) const;

  /// Starts to receive as much of the message as fits. The buffer must stay until completion. Chunks are decompressed
  /// in place, unless the buffer `is_shared` with other receives.
  Ticket accept(const Header& header, const Buffer& data, bool is_shared = false);

  /// Makes progress, and returns whether the message has completed. A send also completes if its receiver takes no
  /// chunk for a while, since the receiver may be blocked until it does; the transport then goes on sending the chunks.
  bool advance(Ticket& ticket);
  static void restart_timeout(const Ticket& ticket);

  void abandon() { transport_->abandon(); }

 private:
  struct Chunk {
    Ticket load;
    std::vector<std::byte> copy;
    std::span<std::byte> destination;
    std::size_t index = 0;
  };

  std::size_t chunk_bytes_for(std::size_t bytes) const;
  bool pays_to_compress(const Buffer& data, std::uint8_t real_bytes);
  void take_received(const Chunk& chunk);
  void poll();

  std::unique_ptr<Transport> transport_;
  int job_rank_;
  Seal seal_;
  Compression* compression_;
  std::optional<Compressor> compressor_;
  std::size_t chunk_bytes_;
  std::vector<int> free_tags_;
  std::size_t held_bytes_ = 0;
  Slots<Chunk> chunks_;
  std::vector<std::byte> scratch_;
};

}  // namespace tutti
