#pragma once

#include "transport/chunked_messages.hpp"
#include "transport/compression/compressor.hpp"
#include "transport/slots.hpp"

namespace tutti {

/// Messages whose chunks are compressed. Each takes one of the transport's tags, and its receiver posts the chunks'
/// receives once it has seen the header. That receiver may be blocked in the MPI until the send has completed. So a
/// send also completes if no chunk is taken for a while, and the transport goes on with the rest.
class CompressedMessages final : public ChunkedMessages {
 public:
  CompressedMessages(Options options, Compression& compression);

  bool suits(const Buffer& data) const override { return data.bytes >= least_bytes && data.bytes <= most_bytes; }
  Ticket describe(Header& header, int receiver, const Buffer& data, std::uint8_t real_bytes) override;
  void dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) override;
  Ticket accept(const Header& header, const Buffer& data, bool is_shared) override;
  bool advance(Ticket& ticket) override;

 private:
  static constexpr std::size_t most_bytes = 1024 * mib;
  static constexpr int most_messages = 1024;

  struct Message;

  struct Chunk {
    std::shared_ptr<Message> message;
    std::vector<std::byte> copy;
    std::span<std::byte> destination;
    std::size_t position = 0;
  };

  std::size_t chunk_bytes_for(std::size_t bytes) const;
  bool pays_to_compress(const Buffer& data, std::uint8_t real_bytes);
  void poll();

  Compression& compression_;
  Compressor compressor_;
  std::vector<int> free_tags_;
  std::size_t held_bytes_ = 0;
  Slots<Chunk> chunks_;
  std::vector<std::byte> scratch_;
};

}  // namespace tutti
