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

/// Compressed point-to-point messages between nodes. Something else matches them and keeps their order: it carries a
/// header in place of each. The chunks follow over the network, so one is compressed while the one before is on the
/// wire and a third is expanded. One thread uses it at a time.
class CompressedMessages {
 public:
  static constexpr std::size_t least_bytes = 32 * kib;
  static constexpr std::size_t most_bytes = 1024 * mib;

  /// The job's secret, which the program never sees.
  using Seal = std::array<std::uint64_t, 2>;

  struct Header {
    std::int32_t sender = 0;  ///< its rank in the job
    std::int32_t tag = 0;     ///< of the chunks
    std::uint64_t bytes = 0;
    Seal seal{};
  };

  struct Load;
  /// One end of a message. It is null once that has ended.
  using Ticket = std::shared_ptr<Load>;

  /// `chunk_bytes` is the same on all ranks; 0 fits it to the message.
  CompressedMessages(std::unique_ptr<Transport> transport, int job_rank, Seal seal, Compression& shared,
                     std::size_t chunk_bytes);

  /// Writes the header, for the caller to send. Null if the message had better go as it is.
  Ticket describe(Header& header, int receiver, const Buffer& data, std::uint8_t real_bytes);

  /// Starts all the chunks, after which the buffer is no longer needed. It calls `meanwhile` between them.
  void dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile);

  /// Empty unless these bytes are a header.
  std::optional<std::size_t> length_of(const Header& bytes) const;

  /// Starts to receive as much as fits. The buffer must stay until the end. Chunks are expanded in it, unless it
  /// `is_shared` with other receives.
  Ticket accept(const Header& header, const Buffer& data, bool is_shared = false);

  /// Whether the message has ended now. A send also ends if its receiver takes nothing for long, since that may be
  /// blocked until it does; the network then goes on with the chunks.
  bool advance(Ticket& ticket);

  void abandon() { transport_->abandon(); }

 private:
  struct Chunk {
    Ticket load;
    std::vector<std::byte> copy;
    std::span<std::byte> landing;
  };

  std::size_t chunk_bytes_for(std::size_t bytes) const;
  void poll();

  std::unique_ptr<Transport> transport_;
  int job_rank_;
  Seal seal_;
  Compression& shared_;
  Compressor compressor_;
  std::size_t chunk_bytes_;
  std::vector<int> free_tags_;
  std::size_t held_bytes_ = 0;
  Slots<Chunk> chunks_;
  std::vector<std::byte> scratch_;
};

}  // namespace tutti
