// Every collective on ints: sizes, roots, communicators and buffers.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

void check_threshold_sizes(bool in_place) {
  int turn = 0;
  for (const std::size_t bytes : threshold_sizes()) {
    const int root = turn++ % size_of();
    for (const Collective collective : all_collectives)
      check({.collective = collective, .root = root, .in_place = in_place}, bytes);
  }
}

TEST(Collectives, AreRightAroundEveryThreshold) { check_threshold_sizes(false); }

TEST(Collectives, AreRightInPlaceAroundEveryThreshold) { check_threshold_sizes(true); }

TEST(Collectives, AreRightForEveryRootOfEveryCommunicator) {
  for (MPI_Comm comm : communicators()) {
    for (const Collective collective : all_collectives) {
      for (int root = 0; root < (has_root(collective) ? size_of(comm) : 1); ++root) {
        for (const std::size_t bytes : typical_sizes()) {
          for (const bool in_place : {false, true}) check({collective, comm, root, in_place}, bytes);
        }
      }
    }
  }
}

TEST(Collectives, ServeCommunicatorsFromEveryConstructor) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  const int size = size_of();
  const int periodic = 1;
  std::vector<MPI_Comm> comms(5);
  MPI_Comm_create(MPI_COMM_WORLD, group, &comms[0]);
  MPI_Comm_create_group(MPI_COMM_WORLD, group, 7, &comms[1]);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[2]);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 1, &comms[3]);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(MPI_COMM_WORLD, &comms[4], &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Group_free(&group);
  for (MPI_Comm& comm : comms) {
    for (const Collective collective : all_collectives) check({collective, comm}, 100);
    MPI_Comm_free(&comm);
  }
}

TEST(Collectives, FollowACommunicatorHandleThatIsReusedForOtherRanks) {
  for (const int direction : {1, -1}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, direction < 0 && rank_in() == 2 ? 1 : 0, direction * rank_in(), &comm);
    check({Collective::allgather, comm}, 8);
    MPI_Comm_free(&comm);
  }
}

TEST(Collectives, HaveLargeCountFormsThatMatchThePlainOnes) {
  if (!has_large_counts) GTEST_SKIP() << "the host has no MPI-4 large counts";
  for (const Collective collective : all_collectives) {
    for (const std::size_t bytes : typical_sizes()) {
      check({.collective = collective, .root = size_of() - 1, .large_count = true}, bytes);
      check({.collective = collective, .in_place = true, .large_count = true}, bytes);
      check({.collective = collective, .large_count = rank_in() % 2 == 0, .salt = 1}, bytes);
    }
  }
}

TEST(Collectives, AcceptNullBuffersWhenNothingMoves) {
  for (const Collective collective : all_collectives) {
    const Side nothing = side_of_ints(collective, nullptr, 0, size_of());
    invoke_checked({collective}, {.send = nothing, .receive = nothing, .op = MPI_SUM}, describe({collective}));
    check({collective}, 8);
  }
}

TEST(Collectives, AcceptBuffersAtAnyOffsetFromACacheLine) {
  for (int offset = 1; offset <= 15; ++offset) {
    const Placement placement{.offset_bytes = static_cast<int>(sizeof(int)) * ((offset + rank_in()) % 16)};
    for (const Collective collective : all_collectives) {
      for (const std::size_t bytes : {28, 268, 4204}) {
        check({.collective = collective, .placement = placement, .salt = static_cast<std::uint64_t>(offset)}, bytes);
      }
    }
  }
}

TEST(Collectives, StayInsideBuffersThatEndAtAnUnmappedPage) {
  for (const std::size_t bytes : allowed_sizes({1, 3, 7, 33, 41, 127, 2047, 4099, 70'001})) {
    for (const bool in_place : {false, true}) {
      for (const Collective collective : movements()) {
        check_movement({.collective = collective, .in_place = in_place, .placement = {.fenced = true}}, bytes,
                       {MPI_BYTE, MPI_BYTE});
      }
      for (const Collective collective : reductions()) {
        check({.collective = collective, .in_place = in_place, .placement = {.fenced = true}}, bytes + 3);
      }
    }
  }
}

// The standard forbids this, but hosts get it right and programs rely on that.
TEST(Collectives, AcceptTheOwnBlockAtTheStartOfTheOtherBuffer) {
  const int root = size_of() - 1;
  for (const int count : {100, 10'000, 300'000}) {
    std::vector<int> all(static_cast<std::size_t>(count) * size_of());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<int> own(all.begin() + rank_in() * count, all.begin() + (rank_in() + 1) * count);
    for (int call = 0; call < 4 && root > 0; ++call) {
      std::vector<int> buffer = all;
      MPI_Scatter(buffer.data(), count, MPI_INT, buffer.data(), count, MPI_INT, root, MPI_COMM_WORLD);
      EXPECT_TRUE(std::equal(own.begin(), own.end(), buffer.begin())) << count;
      MPI_Gather(buffer.data(), count, MPI_INT, buffer.data(), count, MPI_INT, root, MPI_COMM_WORLD);
      EXPECT_TRUE(rank_in() != root || buffer == all) << count;
      std::ranges::copy(own, buffer.begin());
      MPI_Allgather(rank_in() == 0 ? MPI_IN_PLACE : buffer.data(), count, MPI_INT, buffer.data(), count, MPI_INT,
                    MPI_COMM_WORLD);
      EXPECT_TRUE(buffer == all) << count;
    }
  }
}

TEST(Collectives, KeepTheirOrderWhenOneRankRunsFarAhead) {
  for (const Collective collective :
       {Collective::bcast, Collective::scatter, Collective::gather, Collective::reduce, Collective::scan}) {
    for (const int late : {0, size_of() - 1}) {
      if (rank_in() == late) sleep_microseconds(3000);
      for (std::uint64_t round = 1; round <= 150; ++round)
        check({.collective = collective, .salt = round}, round % 16 == 0 ? 5000 : 8);
    }
  }
}

}  // namespace
}  // namespace tutti::mpi_test
