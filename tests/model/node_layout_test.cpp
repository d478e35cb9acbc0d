#include "model/node_layout.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "model/links_file.hpp"
#include "model/network_selection.hpp"

namespace tutti {
namespace {

/// Each letter is the host of one rank.
NodeLayout line_up_letters(std::string_view letters, std::string_view links) {
  std::vector<std::string> hosts;
  for (const char letter : letters) hosts.emplace_back(1, letter);
  const Costs costs = LinksFile(std::string("* * 10gbit 10us\n").append(links)).costs(hosts);
  return {costs.host_of, &costs};
}

std::string ring_of(std::string_view letters, std::string_view links) {
  return line_up_letters(letters, links).describe().substr(std::string_view("leaders round the ring: ").size());
}

TEST(NodeLayout, KeepsTheOrderOfNodesWhoseLinksHardlyDiffer) {
  EXPECT_EQ(ring_of("abcd", "a c 12gbit"), "0 1 2 3");
  EXPECT_TRUE(line_up_letters("aabbb", "").keeps_order());
  EXPECT_FALSE(line_up_letters("abab", "").keeps_order());
}

TEST(NodeLayout, RunsTheRingInTheFastDirection) {
  EXPECT_EQ(ring_of("abcd", "* * 2gbit\na d 10gbit\nd c 10gbit\nc b 10gbit\nb a 10gbit"), "0 3 2 1");
}

TEST(NodeLayout, HangsSlowNodesOnDifferentFastOnes) {
  EXPECT_EQ(ring_of("abcd", "d * 2gbit"), "(0 3) (1) (2)");
  EXPECT_EQ(ring_of("abcde", "[ac] * 1gbit\n* [ac] 1gbit"), "(1 0) (3 2) (4)");
}

TEST(NodeLayout, GroupsSitesWhoseNodesAlternate) {
  EXPECT_EQ(ring_of("axbycz", "[abc] [xyz] 10gbit 5ms\n[xyz] [abc] 10gbit 5ms"), "(0 2 4) (1 3 5)");
}

TEST(NodeLayout, SpreadsTheLeadersOverTheNumaDomainsOnAnyPlacement) {
  const std::vector<int> homes(32);
  for (const int run : {1, 4, 8}) {
    std::vector<std::int16_t> domains(32);
    for (int rank = 0; rank < 32; ++rank) domains[rank] = static_cast<std::int16_t>((rank / run + 1) % 4);
    const NodeLayout node_layout(homes, nullptr, NodeLayout::Ring::cheapest, domains);
    std::set<int> used;
    for (std::size_t segment = 0; segment < 4; ++segment)
      used.insert(domains[node_layout.leader_for(0, Preferences().leaders_of(segment))]);
    EXPECT_EQ(used.size(), 4) << run;
  }
}

TEST(Selection, CutsAMessageIntoFewSegmentsOverRdma) {
  std::vector<int> homes(64);
  std::iota(homes.begin(), homes.end(), 0);
  for (const int gigabits : {100, 400}) {
    const NetworkSelection selection =
        choose_selection({Collective::bcast, mib}, NodeLayout(homes, nullptr), {.prices = Prices::of_rdma(gigabits)});
    EXPECT_LE(mib / selection.segment_bytes, 10);
  }
}

TEST(NodeLayout, LetsNoSlowRankLeadUnlessItsWholeNodeIsSlow) {
  EXPECT_EQ(ring_of("aabb", "rank:0 * 2gbit\nrank:2 * 2gbit\nrank:3 * 2gbit"), "1 2; slow ranks: 0");
}

std::string_view chosen(int nodes, Demand demand, const char* shape = "unknown") {
  std::vector<int> homes(nodes);
  for (int node = 0; node < nodes; ++node) homes[node] = node;
  const NetworkShape known = NetworkShape::parse(shape);
  return choose_selection(demand, NodeLayout(homes, nullptr), {.shape = &known}).algorithm->name;
}

TEST(NetworkSelection, TakesFewHopsForShortMessagesAndLittleLoadForLongOnes) {
  EXPECT_EQ(chosen(64, {Collective::bcast, 8}), "knomial");
  EXPECT_EQ(chosen(4, {Collective::bcast, 64 * mib}), "chain");
  EXPECT_EQ(chosen(1024, {Collective::bcast, 4 * mib}), "double");
  EXPECT_EQ(chosen(64, {Collective::allreduce, 8}), "doubling");
  EXPECT_EQ(chosen(256, {Collective::allreduce, 256 * kib}), "halving");
  EXPECT_EQ(chosen(8, {Collective::allreduce, 64 * mib}), "ring");
  EXPECT_EQ(chosen(8, {Collective::reduce, 64 * mib, true}), "binary");
  EXPECT_EQ(chosen(1021, {Collective::alltoall, 8 * kib}), "bruck");
  EXPECT_EQ(chosen(1024, {Collective::alltoall, 16 * mib}), "pairwise");
}

TEST(NetworkSelection, FollowsWhatSimulationsOfLargeClustersShow) {
  EXPECT_EQ(chosen(1000, {Collective::allreduce, mib}), "grouped");
  EXPECT_EQ(chosen(1024, {Collective::alltoall, 256 * kib}), "grouped");
  EXPECT_EQ(chosen(4096, {Collective::reduce_scatter, 16 * mib}), "grouped");
  EXPECT_EQ(chosen(4096, {Collective::reduce_scatter, 256 * mib}), "grouped");
  EXPECT_EQ(chosen(64, {Collective::bcast, 16 * mib}), "chain");
  EXPECT_EQ(chosen(250, {Collective::allgather, 16 * mib}), "ring");
  EXPECT_EQ(chosen(250, {Collective::allreduce, mib}, "torus:10x5x5"), "torus");
  EXPECT_EQ(chosen(64, {Collective::allreduce, 8}, "torus:4x4x4"), "doubling");
}

}  // namespace
}  // namespace tutti
