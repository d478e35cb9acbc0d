// What is particular to nonblocking collectives. `--form` checks the results of each.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "mpi/support/check.hpp"
#include "mpi/support/usage.hpp"
#include "native/lookup.hpp"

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

TEST(Nonblocking, TestallKeepsItsFlagDownWhileOneIsPendingAndAnotherRequestHasFailed) {
  MPI_Comm comm = duplicate();
  MPI_Barrier(comm);
  // MPIs differ in where they report the error of a request.
  for (MPI_Comm each : {comm, MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(each, MPI_ERRORS_RETURN);
  std::array<int, 4> data{};
  if (rank_in() == 1) TUTTI_NATIVE(Send)(data.data(), 4, MPI_INT, 0, 0, comm);
  if (rank_in() != 0) TUTTI_NATIVE(Barrier)(comm);
  Sum sum(comm, 1, 1);
  if (rank_in() == 0) {
    std::array list = {MPI_REQUEST_NULL, sum.request};
    std::array<MPI_Status, 2> statuses{};
    TUTTI_NATIVE(Probe)(1, 0, comm, MPI_STATUS_IGNORE);
    TUTTI_NATIVE(Irecv)(data.data(), 1, MPI_INT, 1, 0, comm, list.data());
    int flag = 0;
    for (int code = MPI_SUCCESS, tests = 0; code == MPI_SUCCESS && tests < 100; ++tests)
      code = MPI_Testall(2, list.data(), &flag, statuses.data());
    EXPECT_EQ(flag, 0);
    EXPECT_EQ(list[1], sum.request);
    MPI_Wait(list.data(), MPI_STATUS_IGNORE);
    TUTTI_NATIVE(Barrier)(comm);
  }
  sum.check();
  for (MPI_Comm each : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(each, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_free(&comm);
}

#if MPI_VERSION >= 4
TEST(Nonblocking, PersistentOnesPastTheCapOnCopiesEndInOneWaitall) {
  constexpr int count = 1 << 18;
  std::vector<std::vector<int>> sums(40, std::vector<int>(count));
  std::vector<MPI_Request> requests(sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    MPI_Allreduce_init(MPI_IN_PLACE, sums[i].data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[i]);
    expect_path(i == 0 ? Path::tutti : i + 1 == sums.size() ? Path::host : Path::either);
  }
  for (int round = 1; round <= 2; ++round) {
    for (std::vector<int>& sum : sums) sum.back() = round;
    MPI_Startall(40, requests.data());
    MPI_Waitall(40, requests.data(), MPI_STATUSES_IGNORE);
    for (const std::vector<int>& sum : sums) EXPECT_EQ(sum.back(), round * size_of());
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}
#endif

TEST(Nonblocking, HundredsArePendingBesideBlockingCallsAndEndInAnyOrder) {
  std::vector<Sum> sums;
  sums.reserve(300);
  for (int i = 0; i < 300; ++i) {
    sums.emplace_back(MPI_COMM_WORLD, i % 7 == 0 ? 9000 : 1 + i % 20, i);
    if (i % 50 == 0) check({Collective::allgather}, 8);
  }
  if (rank_in() % 2 == 0) std::reverse(sums.begin(), sums.end());
  for (Sum& sum : sums) sum.check();
}

TEST(Nonblocking, EndWhileARankThatHasStartedIsBlockedInsideTheHost) {
  for (int blocked = 0; blocked < size_of(); ++blocked) {
    for (const int count : {1, 50'000}) {
      // The others have been waiting, so they deliver to it too.
      if (rank_in() == blocked) sleep_microseconds(3000);
      Sum sum(MPI_COMM_WORLD, count, blocked + 1);
      if (rank_in() == blocked) TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
      sum.check();
      if (rank_in() != blocked) TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
    }
  }
}

TEST(Nonblocking, AnEmptyExscanHasNoAliasedBuffers) {
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_EQ(MPI_Iexscan(nullptr, nullptr, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request), MPI_SUCCESS);
  EXPECT_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
  Sum(MPI_COMM_WORLD, 10, 1).check();
}

TEST(Nonblocking, OutliveTheirCommunicator) {
  for (int round = 0; round < 100; ++round) {
    MPI_Comm comm = duplicate();
    MPI_Barrier(comm);
    Sum sum(comm, 100, round);
    MPI_Comm_free(&comm);
    if (rank_in() == round % size_of()) sleep_microseconds(100);
    sum.check();
  }
}

TEST(Nonblocking, TestingAListDrivesTheHost) {
  Bytes message(1 << 20);
  std::array<MPI_Request, 2> list = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank_in() == 0) TUTTI_NATIVE(Irecv)(message.data(), 1 << 20, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &list[0]);
  if (rank_in() == 1) {
    sleep_microseconds(5000);
    TUTTI_NATIVE(Ssend)(message.data(), 1 << 20, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Ibarrier(MPI_COMM_WORLD, &list[1]);
  for (int flag = 0; flag == 0;) MPI_Testall(2, list.data(), &flag, MPI_STATUSES_IGNORE);
  EXPECT_EQ(list[0], MPI_REQUEST_NULL);
}

TEST(Nonblocking, NeedNoBlockingCollectiveBeforeThem) {
  const int ranks = size_of();
  const int periodic = 1;
  std::array<MPI_Comm, 4> comms{};
  MPI_Comm_dup(MPI_COMM_WORLD, comms.data());
  MPI_Comm_split(comms[0], 0, -rank_in(), &comms[1]);
  MPI_Comm_split_type(comms[1], MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[2]);
  MPI_Cart_create(comms[2], 1, &ranks, &periodic, 0, &comms[3]);
  for (MPI_Comm& comm : comms) {
    Sum(comm, 10, 1).check();
    expect_path(Path::tutti);
    MPI_Comm_free(&comm);
  }
}

TEST(Nonblocking, GoToTheHostWithoutATeamOrBeyondTheirLimit) {
  MPI_Comm fresh = MPI_COMM_NULL;
  TUTTI_NATIVE(Comm_dup)(MPI_COMM_WORLD, &fresh);
  Sum(fresh, 10, 1).check();
  expect_path(Path::host);
  MPI_Barrier(fresh);
  Sum(fresh, 10, 1).check();
  expect_path(Path::tutti);
  Sum(fresh, (1 << 20) + 1, 1).check();
  expect_path(Path::host);
  MPI_Comm_free(&fresh);
}

TEST(Nonblocking, AListPollsItsFileRequestWhileACollectiveIsUnfinished) {
  int id = getpid();
  MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string path = std::filesystem::temp_directory_path() / ("file_request." + std::to_string(id));
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "romio_cb_write", "enable");
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, hints, &file);
  TypePool pool;
  MPI_File_set_view(file, MPI_Offset{64} * rank_in(), MPI_INT,
                    pool.make(MPI_Type_vector, 256, 16, 16 * size_of(), MPI_INT), "native", hints);
  const std::vector<int> data(4096);
  for (const bool waits : {true, false}) {
    std::array<MPI_Request, 2> list{};
    MPI_File_iwrite_at_all(file, 0, data.data(), 4096, MPI_INT, &list[0]);
    if (rank_in() != 0) MPI_Wait(&list[0], MPI_STATUS_IGNORE);
    Sum sum(MPI_COMM_WORLD, 1, 1);
    list[1] = std::exchange(sum.request, MPI_REQUEST_NULL);
    if (waits) MPI_Waitall(2, list.data(), MPI_STATUSES_IGNORE);
    for (int flag = 0; flag == 0;) MPI_Testall(2, list.data(), &flag, MPI_STATUSES_IGNORE);
    sum.check();
  }
  MPI_File_close(&file);
  MPI_Info_free(&hints);
}

TEST(NonblockingMemory, CallsPastTheCapGoToTheHostAndTheCopiesComeBack) {
  constexpr int count = 1 << 19;
  constexpr long most_bytes = 20 << 20;
  std::array comms = {duplicate(), duplicate(), duplicate()};
  for (MPI_Comm comm : comms) {
    MPI_Barrier(comm);
    std::vector<Sum> sums;
    sums.reserve(24);
    for (int i = 0; i < 24; ++i) {
      sums.emplace_back(comm, count, i);
      expect_path(i < 4 ? Path::tutti : i > 8 ? Path::host : Path::either);
    }
    // No rank may end a call before all have started theirs, or there would be room again.
    MPI_Barrier(comm);
    // The others end theirs while this rank still needs their copies.
    if (rank_in() == 0) sleep_microseconds(20'000);
    for (Sum& sum : sums) sum.check();
    for (int i = 0; i < 2; ++i) MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_LT(measure_usage().shared_heap_resident_bytes, most_bytes * size_of());
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(NonblockingMemory, TheCapHoldsForManyCommunicatorsTogether) {
  std::vector<MPI_Comm> comms(20);
  for (MPI_Comm& comm : comms) MPI_Barrier(comm = duplicate());
  std::vector<Bytes> blocks(2 * comms.size(), Bytes(4 << 20));
  std::vector<MPI_Request> requests(blocks.size());
  // The root starts all its calls after the others, and while they do not read.
  if (rank_in() == 0) TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    MPI_Ibcast(blocks[i].data(), 4 << 20, MPI_BYTE, 0, comms[i / 2], &requests[i]);
    expect_path(Path::either);
  }
  if (rank_in() != 0) TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  EXPECT_LT(measure_usage().shared_heap_resident_bytes, (40 << 20) * size_of());
  TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(NonblockingMemory, ARootThatRunsAheadStaysUnderTheCap) {
  // Until all have ended the earlier tests' calls, their copies count towards the cap.
  MPI_Barrier(MPI_COMM_WORLD);
  Bytes block(4 << 20);
  for (int call = 0; call < 30; ++call) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in() == 1) sleep_microseconds(3000);
    MPI_Ibcast(block.data(), static_cast<int>(block.size()), MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    expect_path(Path::tutti);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST(FullHeap, LeavesRoomForNonblockingCalls) {
  MPI_Barrier(MPI_COMM_WORLD);
  std::vector<void*> blocks;
  // Untouched, these cost nothing. The last ones may be the MPI's.
  const MPI_Aint bytes = sysconf(_SC_PHYS_PAGES) * getpagesize();
  for (MPI_Aint piece = bytes / 2; piece > 100'000; piece /= 2) {
    for (int twice = 0; twice < 2; ++twice)
      MPI_Alloc_mem(piece, MPI_INFO_NULL, static_cast<void*>(&blocks.emplace_back()));
  }
  Sum(MPI_COMM_WORLD, 1 << 19, 1).check();
  expect_path(Path::tutti);
  for (void* block : blocks) MPI_Free_mem(block);
}

#if MPI_VERSION >= 4
TEST(NonblockingMemory, PersistentOnesPastTheirCapGoToTheHostUntilSomeAreFreed) {
  std::vector<int> values(1 << 20);
  for (int round = 0; round < 2; ++round) {
    std::array<MPI_Request, 10> requests{};
    for (std::size_t i = 0; i < requests.size(); ++i) {
      MPI_Allreduce_init(MPI_IN_PLACE, values.data(), 1 << 20, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                         &requests[i]);
      expect_path(i < 7 ? Path::tutti : Path::host);
    }
    for (MPI_Request& request : requests) {
      std::ranges::fill(values, rank_in() + 1);
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_EQ(std::ranges::count(values, triangle(size_of())), 1 << 20);
      MPI_Request_free(&request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(Nonblocking, PersistentOnesStartInAnotherOrderOnEachRank) {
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
