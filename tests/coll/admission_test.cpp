#include "coll/nbc/admission.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace tutti::test {
namespace {

/// Ranks take seeded turns at starting and finishing calls, some far ahead of the others.
TEST(Admission, RanksAgreeAndStayUnderTheCapHoweverFarApartTheyAre) {
  constexpr int ranks = 3;
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::size_t> sizes(6000);
    for (std::size_t& bytes : sizes) bytes = 2000 + random() % (std::size_t{1} << (seed % 2 == 0 ? 22 : random() % 23));
    Admission::Log log{};
    struct Rank {
      Admission admission;
      std::vector<bool> verdicts;
      std::vector<std::size_t> admitted;
      std::uint64_t finished = 0;
    };
    std::vector<Rank> all(ranks, {Admission(log)});
    const auto finished_by_all = [&] { return std::ranges::min_element(all, {}, &Rank::finished)->finished; };
    const auto have_all_finished = [&](std::uint64_t call) {
      return std::ranges::all_of(all, [&](const Rank& rank) { return rank.finished >= call; });
    };
    while (std::ranges::any_of(all, [&](const Rank& rank) { return rank.verdicts.size() < sizes.size(); })) {
      Rank& rank = all[random() % ranks];
      for (unsigned calls = random() % (1U << random() % 8); calls > 0 && rank.verdicts.size() < sizes.size();
           --calls) {
        const std::size_t bytes = sizes[rank.verdicts.size()];
        rank.verdicts.push_back(
            rank.admission.admits(bytes, {rank.admitted.size(), Admission::cap_bytes, have_all_finished}));
        if (rank.verdicts.back()) rank.admitted.push_back(bytes);
      }
      const auto first_held = rank.admitted.begin() + static_cast<std::ptrdiff_t>(finished_by_all());
      ASSERT_LE(std::accumulate(first_held, rank.admitted.end(), std::size_t{0}), Admission::cap_bytes + mib);
      rank.finished += random() % (rank.admitted.size() - rank.finished + 1);
    }
    for (const Rank& rank : all) EXPECT_EQ(rank.verdicts, all[0].verdicts) << "seed " << seed;
    EXPECT_GT(all[0].admitted.size(), 50);
    EXPECT_LT(all[0].admitted.size(), sizes.size());
  }
}

}  // namespace
}  // namespace tutti::test
