// The kernels' index arithmetic, on the CPU. The tests of the MPI binding compare it with MPI_Pack as well.

#include "gpu/places.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace tutti::gpu_test {
namespace {

using namespace gpu;

struct HostMemory {
  template <class T>
  static T load(Address address) {
    return *reinterpret_cast<const T*>(address);
  }
};

TEST(Places, DivideExactlyAtEverySize) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200'000; ++round) {
    const std::uint64_t item_bytes = std::max<std::uint64_t>(random() >> (1 + random() % 63), 1);
    std::uint64_t whole = random() >> (1 + random() % 63);
    if (round % 2 == 0 && whole >= item_bytes) whole -= whole % item_bytes + round / 2 % 2;
    Address index = 0;
    std::uint64_t rest = whole;
    Loop::of(item_bytes, 1).enter(index, rest);
    ASSERT_EQ(std::pair(index, rest), std::pair(whole / item_bytes, whole % item_bytes))
        << whole << " / " << item_bytes;
  }
}

Layout random_layout(std::mt19937& random, int depth, int unit) {
  const auto some = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  if (depth == 0) return Layout::run(unit * some(1, 3)).moved(unit * some(-4, 4));
  if (some(0, 1) == 0) return random_layout(random, depth - 1, unit).repeated(some(1, 4), unit * some(-20, 20));
  std::vector<Layout> parts(some(1, 5));
  for (Layout& part : parts) part = random_layout(random, some(0, depth - 1), unit).moved(unit * some(-30, 30));
  parts.push_back(parts.front().moved(unit));
  return Layout::sequence(parts);
}

TEST(Places, FindEveryByteWhereTheLayoutHasItAndNeverSplitAGrain) {
  std::mt19937 random(1);
  std::vector<std::byte> memory(1 << 17);
  std::ranges::generate(memory, [&] { return static_cast<std::byte>(random()); });
  int regular = 0;
  for (int round = 0; round < 600; ++round) {
    const int unit = 1 << round % 5;
    const Layout element = random_layout(random, round % 6, unit);
    const Layout array = element.repeated(2, unit * 7);
    const Buffer buffer{&memory[memory.size() / 2], (1 + round % 3) * element.bytes(), &array};
    if (array.is_run()) continue;

    const Table table(array);
    const std::optional<Place> simple = regular_place(buffer);
    regular += simple.has_value();
    const Place place =
        simple.value_or(irregular_place(buffer, reinterpret_cast<Address>(table.parts.data()), table.grain_bytes));
    ASSERT_GE(place.grain_bytes, unit);
    std::vector<std::byte> expected(buffer.bytes);
    std::vector<std::byte> found(buffer.bytes);
    buffer.read(0, expected.data(), buffer.bytes);
    for (std::size_t position = 0; position < buffer.bytes; position += place.grain_bytes) {
      const Address address = place.find<HostMemory>(position);
      ASSERT_EQ((address - place.address) % place.grain_bytes, 0);
      std::memcpy(&found[position], reinterpret_cast<void*>(address),
                  std::min<std::size_t>(place.grain_bytes, buffer.bytes - position));
    }
    ASSERT_EQ(found, expected) << "round " << round;
  }
  EXPECT_GT(regular, 50);
  EXPECT_LT(regular, 400);
}

TEST(Places, ListAPartThatOccursOftenOnce) {
  Layout layout = Layout::run(1);
  for (int level = 0; level < 30; ++level)
    layout = Layout::sequence({layout, layout.moved(std::ptrdiff_t{3} << level)});
  EXPECT_EQ(Table(layout).parts.size(), 60);
}

}  // namespace
}  // namespace tutti::gpu_test
