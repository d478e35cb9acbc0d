#include "kernels/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "kernels/buffer.hpp"

namespace tutti {
namespace {

/// A layout beside the plain list of the offsets that it stands for.
struct Sample {
  Layout layout;
  std::vector<std::ptrdiff_t> offsets;

  void append(const Sample& other, std::ptrdiff_t shift) {
    for (const std::ptrdiff_t offset : other.offsets) offsets.push_back(offset + shift);
  }
};

Sample draw(std::mt19937& random, int depth) {
  const auto between = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  Sample sample;
  if (depth == 0) {
    const int bytes = between(0, 1) == 0 ? between(0, 20) : 4 << between(0, 2);
    sample.layout = Layout::run(bytes);
    for (int i = 0; i < bytes; ++i) sample.offsets.push_back(i);
  } else if (between(0, 1) == 0) {
    const Sample item = draw(random, depth - 1);
    const int count = between(0, 5);
    // Strides that continue the item are the ones that get merged.
    const auto size = static_cast<int>(item.offsets.size());
    const int stride = between(0, 2) == 0 ? between(-60, 60) : size * between(1, 2);
    sample.layout = item.layout.repeated(count, stride);
    for (int i = 0; i < count; ++i) sample.append(item, i * stride);
  } else {
    std::vector<Layout> parts;
    for (int i = between(0, 4); i > 0; --i) {
      const Sample part = draw(random, between(0, depth - 1));
      const std::ptrdiff_t shift =
          between(0, 1) == 0 || sample.offsets.empty() ? between(-99, 99) : sample.offsets.back() + 1;
      parts.push_back(part.layout.moved(shift));
      sample.append(part, shift);
    }
    sample.layout = Layout::sequence(parts);
  }
  return sample;
}

TEST(Layout, AnyStretchOfAnyArrayPacksAndUnpacksLikeItsOffsets) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const Sample element = draw(random, round % 5);
    ASSERT_EQ(element.layout.bytes(), element.offsets.size());
    if (element.offsets.empty()) continue;
    const auto extent =
        static_cast<std::ptrdiff_t>(round % 2 == 0 ? element.offsets.size() : random() % 300) - round % 3;
    Sample array{element.layout.repeated(2, extent)};
    for (int i = 0; i < 4; ++i) array.append(element, i * extent);

    const auto [lowest, highest] = std::minmax_element(array.offsets.begin(), array.offsets.end());
    std::vector<std::byte> memory(*highest - *lowest + 1);
    for (std::byte& byte : memory) byte = static_cast<std::byte>(random());
    std::byte* base = shifted(memory.data(), -*lowest);
    const std::size_t position = random() % array.offsets.size();
    std::vector<std::byte> packed(1 + random() % (array.offsets.size() - position));

    array.layout.pack(base, position, packed.data(), packed.size());
    std::vector<std::byte> expected = memory;
    for (std::size_t i = 0; i < packed.size(); ++i) {
      const std::size_t index = array.offsets[position + i] - *lowest;
      ASSERT_EQ(packed[i], memory[index]) << "round " << round;
      expected[index] = packed[i] = ~packed[i];
    }
    array.layout.unpack(base, position, packed.data(), packed.size());
    ASSERT_EQ(memory, expected) << "round " << round;
  }
}

TEST(Layout, RowsOfAnyLengthGoBothWaysAndLeaveTheirGaps) {
  constexpr std::size_t rows = 21;
  for (std::size_t bytes = 60; bytes < 2200; bytes += bytes < 200 ? 1 : 77) {
    for (const std::ptrdiff_t direction : {1, -1}) {
      const auto pitch = static_cast<std::ptrdiff_t>(bytes + 3);
      const Layout layout = Layout::run(bytes).repeated(rows, direction * pitch);
      const std::ptrdiff_t first = direction > 0 ? 0 : (rows - 1) * pitch;
      std::vector<std::byte> packed(rows * bytes);
      std::vector<std::byte> expected(rows * pitch);
      for (std::size_t i = 0; i < packed.size(); ++i) {
        packed[i] = static_cast<std::byte>(i % 251 + 1);
        expected[first + direction * pitch * (i / bytes) + i % bytes] = packed[i];
      }
      std::vector<std::byte> memory(expected.size());
      layout.unpack(&memory[first], 0, packed.data(), packed.size());
      ASSERT_EQ(memory, expected) << bytes;
      std::vector<std::byte> again(packed.size());
      layout.pack(&memory[first], 0, again.data(), again.size());
      ASSERT_EQ(again, packed) << bytes;
    }
  }
}

TEST(Layout, AdjacentPiecesBecomeOneRun) {
  const Layout row = Layout::run(8).repeated(10, 8);
  EXPECT_TRUE(Layout::sequence({row, Layout(), row.moved(80)}).repeated(3, 160).is_run());
  EXPECT_FALSE(row.repeated(2, 88).is_run());
  EXPECT_FALSE(Layout::sequence({row.moved(80), row}).is_run());
}

TEST(Layout, PositionsBeyondFourGibibytesAreReached) {
  const std::array<std::byte, 2> pair{std::byte{1}, std::byte{2}};
  const Layout huge = Layout::run(2).repeated(std::size_t{1} << 40, 0);
  std::byte found{};
  huge.pack(pair.data(), (std::size_t{1} << 39) + 1, &found, 1);
  EXPECT_EQ(found, std::byte{2});
  EXPECT_EQ(huge.bytes(), std::size_t{1} << 41);
}

}  // namespace
}  // namespace tutti
