#include "kernels/copier.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace tutti {
namespace {

void record_pairs(StoreChoice& choice, int pairs, double cached, double streamed) {
  for (int i = 0; i < pairs; ++i) {
    choice.record(true, streamed);
    choice.record(false, cached);
  }
}

TEST(StoreChoice, FollowsTheFasterKindBothWays) {
  StoreChoice choice({.factor = 2.5});
  record_pairs(choice, 3, 1.5, 1);
  EXPECT_FALSE(choice.streams());
  record_pairs(choice, 2, 7, 1);
  EXPECT_TRUE(choice.streams());
  record_pairs(choice, 2, 1, 1);
  EXPECT_FALSE(choice.streams());
}

TEST(StoreChoice, StreamsOnlyIfThatSavesMoreThanTheSurcharge) {
  StoreChoice choice({.seconds_per_byte = 4});
  record_pairs(choice, 3, 4, 1);
  EXPECT_FALSE(choice.streams());
  record_pairs(choice, 3, 18, 10);
  EXPECT_TRUE(choice.streams());
}

TEST(StoreChoice, IgnoresOneDisturbedSample) {
  StoreChoice choice({.factor = 2.5});
  record_pairs(choice, 3, 1, 1);
  record_pairs(choice, 1, 1000, 1);
  EXPECT_FALSE(choice.streams());
}

int streamed_copies = 0;

TEST(Copier, UsesTheStoresThatItsSettingNames) {
  static constexpr CopyKernels counting{
      .cached = [](std::byte* to, const std::byte* from, std::size_t bytes) { std::memcpy(to, from, bytes); },
      .streaming =
          [](std::byte* to, const std::byte* from, std::size_t bytes) {
            ++streamed_copies;
            std::memcpy(to, from, bytes);
          }};
  const CopyKernels* usual = copy_kernels.exchange(&counting);
  const auto count_streamed = [](const char* stores) {
    streamed_copies = 0;
    Copier copier(stores, {{.factor = 2.5}, 8 * kib, true});
    std::vector<std::byte> from(128 * kib);
    std::vector<std::byte> to(from.size());
    for (int piece = 0; piece < 8; ++piece) {
      std::fill(from.begin(), from.end(), static_cast<std::byte>(piece + 1));
      copier.copy(to.data(), from.data(), from.size());
      EXPECT_EQ(to, from);
    }
    return streamed_copies;
  };
  EXPECT_EQ(count_streamed("cached"), 0);
  EXPECT_EQ(count_streamed("streaming"), 8);
  EXPECT_EQ(count_streamed("auto"), 1);  // its first sample
  copy_kernels = usual;
}

}  // namespace
}  // namespace tutti
