#pragma once

#include <array>
#include <memory>
#include <optional>

#include "kernels/buffer.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Long point-to-point messages between nodes. The caller sends a Header in place of each message, so that the MPI
/// still does the matching and ordering. The data follows in chunks over the transport: one is compressed, or else
/// copied from a GPU, while the one before is in flight and a third is decompressed or copied to a GPU. One thread uses
/// it at a time.
class ChunkedMessages {
 public:
  static constexpr std::size_t least_bytes = 32 * kib;

  /// A random value per job, which the program never sees. It tells a Header from the program's data.
  using Seal = std::array<std::uint64_t, 2>;

  struct Header {
    std::int32_t sender = 0;  ///< its rank in the job
    std::uint32_t key = 0;    ///< by which the receiver finds the chunks
    std::uint64_t bytes = 0;
    Seal seal{};
  };

  /// The state of a send or a receive, which each implementation extends.
  struct Load {};
  /// `advance` resets it on completion.
  using Ticket = std::shared_ptr<Load>;

  struct Options {
    std::unique_ptr<Transport> transport;
    int job_rank;
    Seal seal;
    std::size_t chunk_bytes;  ///< the same on all ranks; 0 for the default
  };

  virtual ~ChunkedMessages() = default;

  /// Whether a send may go in chunks.
  virtual bool suits(const Buffer& data) const = 0;

  /// Prepares a send, and writes the header for the caller to send. Null if the message should go whole.
  virtual Ticket describe(Header& header, int receiver, const Buffer& data, std::uint8_t real_bytes) = 0;

  /// Starts all the chunks, after which the buffer is no longer needed. It calls `meanwhile` between them.
  virtual void dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) = 0;

  /// The length of the message that a header announces. Empty if these bytes are not a header.
  std::optional<std::size_t> length_of(const Header& bytes) const {
    return bytes.seal == options_.seal ? std::optional(bytes.bytes) : std::nullopt;
  }

  /// Starts to receive as much of the message as fits. The buffer must stay until completion. If it `is_shared` with
  /// other receives, it gets only final bytes.
  virtual Ticket accept(const Header& header, const Buffer& data, bool is_shared) = 0;

  /// Makes progress, and returns whether the message has completed.
  virtual bool advance(Ticket& ticket) = 0;

  void abandon() { transport().abandon(); }

 protected:
  explicit ChunkedMessages(Options options) : options_(std::move(options)) {}

  Transport& transport() const { return *options_.transport; }
  Header make_header(std::uint32_t key, std::size_t bytes) const {
    return {options_.job_rank, key, bytes, options_.seal};
  }
  std::size_t chunk_bytes_or(std::size_t usual) const {
    return options_.chunk_bytes > 0 ? options_.chunk_bytes : usual;
  }

 private:
  Options options_;
};

}  // namespace tutti
