#pragma once

#include <atomic>
#include <map>

#include "transport/compression/codec.hpp"

namespace tutti {

/// What the compressors of one rank share.
struct Compression {
  double tolerance = 0;
  double link_seconds_per_byte = 0;

  std::atomic<std::uint64_t> messages = 0;  ///< point-to-point ones
  // Of the chunks that were offered.
  std::atomic<std::uint64_t> lossless_chunks = 0;
  std::atomic<std::uint64_t> lossy_chunks = 0;
  std::atomic<std::uint64_t> plain_chunks = 0;
  std::atomic<std::uint64_t> saved_bytes = 0;
};

/// Compresses while that pays. In a pipeline a byte takes the longer of the codec's time and the link's, so it tries
/// each recipe on a sample, and keeps the best for a while. Where none beats the plain link it tries ever more rarely.
class Compressor {
 public:
  /// Messages of about one size and of one type tend to be alike.
  struct Kind {
    std::size_t message_bytes;
    std::uint8_t real_bytes = 0;  ///< of its floating-point numbers, if it may lose some of their bits
  };

  explicit Compressor(Compression& shared) : codec(shared.tolerance), shared_(shared) {}

  /// Whether the next `bytes` should be compressed. `sample` is called for some of them if that is to be found out.
  template <class Sample>
  bool pays(Kind kind, std::size_t bytes, Sample sample) {
    Verdict& verdict = verdict_on(kind);
    if (verdict.bytes_left == 0) judge(verdict, kind, sample());
    if (verdict.recipe.kind != Recipe::Kind::raw) return true;
    verdict.bytes_left -= std::min(verdict.bytes_left, bytes);
    ++shared_.plain_chunks;
    return false;
  }

  /// Empty if the chunk is to go as it is.
  std::span<const std::byte> pack(Kind kind, std::span<const std::byte> chunk);

  static constexpr std::size_t sample_bytes = 16 << 10;

  Codec codec;

 private:
  struct Verdict {
    Recipe recipe;
    std::size_t bytes_left = 0;  ///< until the next sample
    std::size_t pause_bytes = 0;
  };

  Verdict& verdict_on(Kind kind);
  void judge(Verdict& verdict, Kind kind, std::span<const std::byte> sample);

  Compression& shared_;
  std::map<std::pair<int, int>, Verdict> verdicts_;
};

}  // namespace tutti
