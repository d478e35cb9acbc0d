// What is particular to nonblocking collectives. `--form` checks the results of each.

#include <gtest/gtest.h>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

int triangle(int n) { return n * (n + 1) / 2; }

/// An Iallreduce in place, of which `check` knows the result.
struct Sum {
  Sum(MPI_Comm comm, int count, int scale)
      : values(count, scale * (rank_in(comm) + 1)), expected(count, scale * triangle(size_of(comm))) {
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm, &request);
  }
  void check() {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(values, expected);
  }

  std::vector<int> values;
  std::vector<int> expected;
  MPI_Request request = MPI_REQUEST_NULL;
};

class Nonblocking : public testing::Test {
  void SetUp() override { MPI_Barrier(MPI_COMM_WORLD); }
};

TEST_F(Nonblocking, HundredsArePendingBesideBlockingCallsAndEndInAnyOrder) {
  std::vector<Sum> sums;
  sums.reserve(300);
  for (int i = 0; i < 300; ++i) {
    sums.emplace_back(MPI_COMM_WORLD, i % 7 == 0 ? 9000 : 1 + i % 20, i);
    if (i % 50 == 0) check({Collective::allgather}, 8);
  }
  if (rank_in() % 2 == 0) std::reverse(sums.begin(), sums.end());
  for (Sum& sum : sums) sum.check();
}

TEST_F(Nonblocking, EndWhileARankThatHasStartedIsBlockedInsideTheHost) {
  for (int blocked = 0; blocked < size_of(); ++blocked) {
    for (const int count : {1, 50'000}) {
      // The others have been waiting, so they deliver to it too.
      if (rank_in() == blocked) sleep_microseconds(3000);
      Sum sum(MPI_COMM_WORLD, count, blocked + 1);
      if (rank_in() == blocked) PMPI_Barrier(MPI_COMM_WORLD);
      sum.check();
      if (rank_in() != blocked) PMPI_Barrier(MPI_COMM_WORLD);
    }
  }
}

TEST_F(Nonblocking, AnEmptyExscanHasNoAliasedBuffers) {
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_EQ(MPI_Iexscan(nullptr, nullptr, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request), MPI_SUCCESS);
  EXPECT_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
  Sum(MPI_COMM_WORLD, 10, 1).check();
}

TEST_F(Nonblocking, OutliveTheirCommunicator) {
  for (int round = 0; round < 100; ++round) {
    MPI_Comm comm = duplicate();
    MPI_Barrier(comm);
    Sum sum(comm, 100, round);
    MPI_Comm_free(&comm);
    if (rank_in() == round % size_of()) sleep_microseconds(100);
    sum.check();
  }
}

TEST_F(Nonblocking, TestingAListDrivesTheHost) {
  Bytes message(1 << 20);
  std::array<MPI_Request, 2> list = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank_in() == 0) PMPI_Irecv(message.data(), 1 << 20, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &list[0]);
  if (rank_in() == 1) {
    sleep_microseconds(5000);
    MPI_Ssend(message.data(), 1 << 20, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Ibarrier(MPI_COMM_WORLD, &list[1]);
  for (int flag = 0; flag == 0;) MPI_Testall(2, list.data(), &flag, MPI_STATUSES_IGNORE);
  EXPECT_EQ(list[0], MPI_REQUEST_NULL);
}

TEST_F(Nonblocking, GoToTheHostWithoutATeamOrBeyondTheirLimit) {
  MPI_Comm fresh = MPI_COMM_NULL;
  PMPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  Sum(fresh, 10, 1).check();
  expect_path(Path::host);
  MPI_Barrier(fresh);
  Sum(fresh, 10, 1).check();
  expect_path(Path::tutti);
  Sum(fresh, (1 << 20) + 1, 1).check();
  expect_path(Path::host);
  MPI_Comm_free(&fresh);
}

#if MPI_VERSION >= 4
TEST_F(Nonblocking, PersistentOnesStartInAnotherOrderOnEachRank) {
  std::array<int, 2> inputs{};
  std::array<int, 2> sums{};
  std::array<MPI_Request, 2> requests{};
  for (int i = 0; i < 2; ++i)
    MPI_Allreduce_init(&inputs[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
  for (int round = 0; round < 100; ++round) {
    inputs = {round, -rank_in() - 1};
    for (int i = 0; i < 2; ++i) MPI_Start(&requests[(i + rank_in()) % 2]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    EXPECT_EQ(sums, (std::array{round * size_of(), -triangle(size_of())}));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}
#endif

}  // namespace
}  // namespace tutti::mpi_test
