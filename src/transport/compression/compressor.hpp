#pragma once

#include <atomic>
#include <map>

#include "transport/compression/codec.hpp"

namespace tutti {

/// The parameters and counters that all compressors of a rank share.
struct Compression {
  double tolerance = 0;
  double link_seconds_per_byte = 0;

  std::atomic<std::uint64_t> messages = 0;  ///< compressed point-to-point messages
  // Totals over the chunks that were considered for compression.
  std::atomic<std::uint64_t> lossless_chunks = 0;
  std::atomic<std::uint64_t> lossy_chunks = 0;
  std::atomic<std::uint64_t> plain_chunks = 0;
  std::atomic<std::uint64_t> saved_bytes = 0;
};

/// Compresses only while that saves time. In a pipeline a byte costs the larger of the codec's time and the link's, so
/// it times each recipe on a sample and keeps the best for a while. While none beats sending uncompressed, it samples
/// with exponential backoff.
class Compressor {
 public:
  /// A class of messages that share a recipe, since those of similar size and one type tend to compress alike.
  struct Kind {
    std::size_t message_bytes;
    std::uint8_t real_bytes = 0;  ///< the size of its floating-point numbers if loss is allowed, else 0
  };

  explicit Compressor(Compression& shared) : codec(shared.tolerance), shared_(shared) {}

  /// Whether the next `bytes` should be compressed. Calls `sample` for some of them when a new choice is due.
  template <class Sample>
  bool pays(Kind kind, std::size_t bytes, Sample sample) {
    Choice& choice = choice_for(kind);
    if (choice.bytes_left == 0) choose_recipe(choice, kind, sample());
    if (choice.recipe.kind != Recipe::Kind::raw) return true;
    choice.bytes_left -= std::min(choice.bytes_left, bytes);
    ++shared_.plain_chunks;
    return false;
  }

  /// Returns the compressed chunk, or nothing if it should go uncompressed.
  std::span<const std::byte> pack(Kind kind, std::span<const std::byte> chunk);

  static constexpr std::size_t sample_bytes = 16 << 10;

  Codec codec;

 private:
  struct Choice {
    Recipe recipe;
    std::size_t bytes_left = 0;  ///< until the next sample
    std::size_t pause_bytes = 0;
  };

  Choice& choice_for(Kind kind);
  void choose_recipe(Choice& choice, Kind kind, std::span<const std::byte> sample);

  Compression& shared_;
  std::map<std::pair<int, int>, Choice> choices_;
};

}  // namespace tutti
