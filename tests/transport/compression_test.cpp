#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "transport/compression/compressor.hpp"

namespace tutti::test {
namespace {

using enum Recipe::Kind;

/// Compresses and decompresses the values in place, and returns the kind of recipe that was used.
template <class Value>
Recipe::Kind send_through(Codec& codec, Recipe recipe, std::vector<Value>& values) {
  const std::span<std::byte> chunk = std::as_writable_bytes(std::span(values));
  const std::span<const std::byte> packed = codec.pack(recipe, chunk);
  if (packed.empty()) return raw;
  EXPECT_LT(packed.size(), chunk.size());
  std::ranges::fill(chunk, std::byte{0xee});
  std::ranges::copy(packed, chunk.begin());
  EXPECT_TRUE(codec.unpack(chunk, packed.size()));
  return recipe.kind;
}

template <class Real>
std::vector<Real> wave(std::size_t count, double height = 1) {
  std::vector<Real> values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<Real>(height * std::sin(0.01 * static_cast<double>(i)));
  return values;
}

template <class Real>
void check_bound_on_rough_data() {
  std::mt19937 random(sizeof(Real));
  std::uniform_real_distribution<double> unit(-1, 1);
  int lossy_chunks = 0;
  for (int round = 0; round < 400; ++round) {
    const double height =
        std::ldexp(1.0, static_cast<int>(unit(random) * (std::numeric_limits<Real>::max_exponent - 1)));
    // Half of the tolerances come close to the precision of the numbers.
    const int digits = std::numeric_limits<Real>::digits + 2 - static_cast<int>(random() % (round % 2 == 0 ? 8 : 24));
    const double tolerance = std::ldexp(height * (1.5 + unit(random) / 2), -digits);
    std::vector<Real> values = wave<Real>(1000 + round, height);
    for (std::size_t i = 0; i < values.size() / 2; ++i)
      values[i] = static_cast<Real>(height * unit(random) *
                                    (round % 3 == 0 ? std::ldexp(1.0, -static_cast<int>(random() % 60)) : 1));
    std::fill(values.end() - 300, values.end() - 10, Real{0});
    const std::vector<Real> sent = values;
    Codec codec(tolerance);
    lossy_chunks += send_through(codec, {lossy, sizeof(Real)}, values) == lossy;
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_LE(std::abs(double{values[i]} - sent[i]), tolerance) << round << ' ' << i;
  }
  EXPECT_GT(lossy_chunks, 100);
}

TEST(Codec, KeepsItsBoundAtEveryMagnitude) {
  check_bound_on_rough_data<float>();
  check_bound_on_rough_data<double>();
}

TEST(Codec, LosesNothingOfAChunkWithANanOrAnInfinity) {
  Codec codec(1e-3);
  for (const double odd : {std::nan(""), -std::nan("7"), HUGE_VAL, -HUGE_VAL}) {
    std::vector<double> values = wave<double>(4003);
    values[4002] = values[17] = odd;
    const std::vector<double> sent = values;
    EXPECT_EQ(send_through(codec, {lossy, 8}, values), lossless);
    EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(values)), std::as_bytes(std::span(sent))));
  }
}

TEST(Codec, RefusesAChunkOfAnotherLength) {
  Codec codec(0);
  std::vector<std::byte> chunk(5000);
  Recipe recipe{lossless, 4};
  const std::span<const std::byte> packed = codec.pack(recipe, chunk);
  std::ranges::copy(packed, chunk.begin());
  EXPECT_FALSE(codec.unpack(std::span(chunk).first(4999), packed.size()));
  EXPECT_FALSE(codec.unpack(chunk, 3));
}

TEST(Compressor, BacksOffOnNoiseAndOnAFastLinkAndComesBack) {
  std::vector<std::uint32_t> noise(16'384);
  std::ranges::generate(noise, std::mt19937(1));
  const std::vector<std::uint32_t> zeros(noise.size());
  const auto packs = [](Compressor& compressor, const std::vector<std::uint32_t>& words) {
    return !compressor.pack({65'536}, std::as_bytes(std::span(words))).empty();
  };
  Compression slow{.link_seconds_per_byte = 1e-5};
  Compressor compressor(slow);
  int samples = 0;
  for (int chunk = 0; chunk < 1000; ++chunk)
    EXPECT_FALSE(compressor.pays({65'536}, 65'536, [&] { return ++samples, std::as_bytes(std::span(noise)); }));
  EXPECT_LE(samples, 8);
  for (int chunk = 0; chunk < 256; ++chunk) packs(compressor, zeros);
  EXPECT_TRUE(packs(compressor, zeros));

  Compression fast{.link_seconds_per_byte = 1e-14};
  Compressor idle(fast);
  EXPECT_FALSE(packs(idle, zeros));
}

}  // namespace
}  // namespace tutti::test
