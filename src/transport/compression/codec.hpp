#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tutti {

/// How a chunk is compressed.
struct Recipe {
  enum class Kind : std::uint8_t { raw, lossless, lossy };

  Kind kind = Kind::raw;
  std::uint8_t element_bytes = 1;  ///< the stride of the byte shuffle, or the size of the floating-point numbers
};

/// Compresses chunks, by Blosc's byte shuffle and LZ4 or by zfp. A compressed chunk is always shorter than the plain
/// one, so its length tells a receiver which it has got. One thread uses it at a time.
class Codec {
 public:
  /// `tolerance` bounds the error of a lossy chunk, and is 0 if there are none. Throws Error if a library is missing.
  explicit Codec(double tolerance);

  bool allows_loss() const { return tolerance_ > 0; }

  /// Returns the compressed chunk, valid until the next call, or nothing if it would not be shorter. A chunk for which
  /// zfp could not keep its bound, or that has a NaN or an infinity, is compressed without loss; `recipe` then says so.
  std::span<const std::byte> pack(Recipe& recipe, std::span<const std::byte> plain);

  /// Decompresses in place: `chunk` starts with `packed_bytes` from `pack`. False if they do not expand to its length.
  bool unpack(std::span<std::byte> chunk, std::size_t packed_bytes);

 private:
  double tolerance_;
  std::vector<std::uint64_t> scratch_;
};

}  // namespace tutti
