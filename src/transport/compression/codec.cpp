#include "transport/compression/codec.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/library.hpp"

namespace tutti {
namespace {

struct Blosc {
  Library library{{"libblosc.so.1"}, "Blosc 1"};
  int (*compress)(int level, int shuffles, std::size_t element_bytes, std::size_t bytes, const void* from, void* to,
                  std::size_t room, const char* method, std::size_t block_bytes,
                  int threads) = library.find<std::remove_pointer_t<decltype(compress)>>("blosc_compress_ctx");
  int (*decompress)(const void* from, void* to, std::size_t room,
                    int threads) = library.find<int(const void*, void*, std::size_t, int)>("blosc_decompress_ctx");
};

const Blosc& blosc() {
  static const Blosc loaded;
  return loaded;
}

class Zfp {
 public:
  /// Rows of four make a block of 16 neighbours, which is both faster and smaller than the one-dimensional four.
  static constexpr std::size_t row = 4;

  /// Returns the length of the stream, or 0.
  std::size_t run(bool packs, const void* values, std::size_t element_bytes, std::size_t rows, double tolerance,
                  std::span<std::byte> stream) const {
    constexpr int float_type = 3;
    constexpr int double_type = 4;
    void* field = make_field_(values, element_bytes == sizeof(float) ? float_type : double_type, row, rows);
    void* bits = open_bits_(stream.data(), stream.size());
    void* coder = open_(bits);
    set_accuracy_(coder, tolerance);
    const std::size_t bytes = (packs ? compress_ : decompress_)(coder, field);
    close_(coder);
    close_bits_(bits);
    free_field_(field);
    return bytes;
  }

 private:
  using Coding = std::size_t(void*, void*);

  Library library_{{"libzfp.so.1"}, "zfp 1"};
  void* (*make_field_)(const void*, int, std::size_t,
                       std::size_t) = library_.find<void*(const void*, int, std::size_t, std::size_t)>("zfp_field_2d");
  void (*free_field_)(void*) = library_.find<void(void*)>("zfp_field_free");
  void* (*open_bits_)(void*, std::size_t) = library_.find<void*(void*, std::size_t)>("stream_open");
  void (*close_bits_)(void*) = library_.find<void(void*)>("stream_close");
  void* (*open_)(void*) = library_.find<void*(void*)>("zfp_stream_open");
  void (*close_)(void*) = library_.find<void(void*)>("zfp_stream_close");
  double (*set_accuracy_)(void*, double) = library_.find<double(void*, double)>("zfp_stream_set_accuracy");
  Coding* compress_ = library_.find<Coding>("zfp_compress");
  Coding* decompress_ = library_.find<Coding>("zfp_decompress");
};

const Zfp& zfp() {
  static const Zfp loaded;
  return loaded;
}

struct Preface {
  std::uint32_t plain_bytes;
  Recipe recipe;
  std::uint16_t unused = 0;
};

/// zfp codes a block in integers under one exponent, so its bound holds only while the tolerance is well above their
/// last place, and its scaling neither overflows nor meets subnormals.
template <class Real, class Bits>
bool is_within_reach(std::span<const std::byte> plain, double tolerance) {
  using Limits = std::numeric_limits<Real>;
  // Magnitudes are ordered as their bits are, with infinity and NaN on top.
  Bits largest = 0;
  for (std::size_t at = 0; at + sizeof(Bits) <= plain.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &plain[at], sizeof bits);
    largest = std::max<Bits>(largest, bits & (~Bits{0} >> 1));
  }
  const double magnitude = std::bit_cast<Real>(largest);
  return magnitude < Limits::max() / 16 && tolerance >= magnitude * 2 * Limits::epsilon() &&
         tolerance >= std::ldexp(double{Limits::min()}, 2 * Limits::digits);
}

/// The numbers after the last whole row travel as they are, before the stream, whose words this keeps aligned.
constexpr std::size_t tail_room_bytes = Zfp::row * sizeof(double);

}  // namespace

Codec::Codec(double tolerance) : tolerance_(tolerance) {
  blosc();
  if (allows_loss()) zfp();
}

std::span<const std::byte> Codec::pack(Recipe& recipe, std::span<const std::byte> plain) {
  const std::size_t row_bytes = Zfp::row * recipe.element_bytes;
  if (recipe.kind == Recipe::Kind::lossy &&
      (plain.size() < row_bytes ||
       !(recipe.element_bytes == sizeof(float) ? is_within_reach<float, std::uint32_t>
                                               : is_within_reach<double, std::uint64_t>)(plain, tolerance_)))
    recipe.kind = Recipe::Kind::lossless;
  // zfp does not look where it writes, and may make data a little longer.
  scratch_.resize(std::max(scratch_.size(), (plain.size() + plain.size() / 4 + kib) / sizeof scratch_[0]));
  const std::span<std::byte> room = std::as_writable_bytes(std::span(scratch_));
  const Preface preface{static_cast<std::uint32_t>(plain.size()), recipe};
  std::memcpy(room.data(), &preface, sizeof preface);
  const std::span<std::byte> body = room.subspan(sizeof preface);

  std::size_t bytes = 0;
  if (recipe.kind == Recipe::Kind::lossless) {
    constexpr int level = 5;
    bytes = std::max(blosc().compress(level, 1, recipe.element_bytes, plain.size(), plain.data(), body.data(),
                                      plain.size(), "lz4", 0, 1),
                     0);
  } else if (recipe.kind == Recipe::Kind::lossy) {
    std::memset(body.data(), 0, tail_room_bytes);
    std::ranges::copy(plain.last(plain.size() % row_bytes), body.begin());
    bytes = zfp().run(true, plain.data(), recipe.element_bytes, plain.size() / row_bytes, tolerance_,
                      body.subspan(tail_room_bytes));
    if (bytes > 0) bytes += tail_room_bytes;
  }
  return room.first(bytes > 0 && sizeof preface + bytes < plain.size() ? sizeof preface + bytes : 0);
}

bool Codec::unpack(std::span<std::byte> chunk, std::size_t packed_bytes) {
  Preface preface{};
  if (packed_bytes <= sizeof preface) return false;
  std::memcpy(static_cast<void*>(&preface), chunk.data(), sizeof preface);
  if (preface.plain_bytes != chunk.size()) return false;
  scratch_.resize(std::max(scratch_.size(), packed_bytes / sizeof scratch_[0] + 8));
  const std::span<std::byte> body = std::as_writable_bytes(std::span(scratch_));
  std::memcpy(body.data(), chunk.data() + sizeof preface, packed_bytes - sizeof preface);

  const auto [kind, element_bytes] = preface.recipe;
  if (kind == Recipe::Kind::lossless)
    return blosc().decompress(body.data(), chunk.data(), chunk.size(), 1) == std::ssize(chunk);
  if (kind != Recipe::Kind::lossy || !allows_loss() ||
      (element_bytes != sizeof(float) && element_bytes != sizeof(double)))
    return false;
  const std::size_t row_bytes = Zfp::row * element_bytes;
  const std::span<std::byte> tail = chunk.last(chunk.size() % row_bytes);
  std::ranges::copy(body.first(tail.size()), tail.begin());
  return zfp().run(false, chunk.data(), element_bytes, chunk.size() / row_bytes, tolerance_,
                   body.subspan(tail_room_bytes)) > 0;
}

}  // namespace tutti
