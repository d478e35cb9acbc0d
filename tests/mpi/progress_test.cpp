// Nothing here is timed: a test that fails hangs, until the harness's alarm names it.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>

#include "mpi/support/check.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

/// Too large for a host to send eagerly.
constexpr int large_bytes = 1 << 20;

/// In each of these, rank 0 has to wait for every other rank.
constexpr std::array waiting_collectives = {Collective::barrier, Collective::allreduce, Collective::gather,
                                            Collective::alltoall};

/// A count that the ranks share without calling MPI.
class SharedCounter {
 public:
  SharedCounter() {
    MPI_Aint bytes = rank_in() == 0 ? sizeof(int) : 0;
    int unit = 0;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &count_, &window_);
    MPI_Win_shared_query(window_, 0, &bytes, &unit, &count_);
    if (rank_in() == 0) std::atomic_ref<int>(*count_).store(0);
    TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  }
  SharedCounter(const SharedCounter&) = delete;
  SharedCounter& operator=(const SharedCounter&) = delete;
  ~SharedCounter() { MPI_Win_free(&window_); }

  void add() { ++std::atomic_ref(*count_); }
  int value() const { return std::atomic_ref(*count_); }
  void wait_for(int least) const {
    while (value() < least) sleep_microseconds(50);
  }

 private:
  int* count_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
};

class Progress : public testing::Test {
  void SetUp() override {
    if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
    MPI_Barrier(MPI_COMM_WORLD);
  }
};

TEST(Barrier, HoldsEveryRankUntilAllHaveEntered) {
  SharedCounter entered;
  for (int round = 0; round < 200; ++round) {
    if (round % 10 == 0 && round / 10 % size_of() == rank_in()) sleep_microseconds(1000);
    entered.add();
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_GE(entered.value(), (round + 1) * size_of());
  }
}

TEST_F(Progress, RanksSleepWhileAnotherIsLateEvenInACommunicatorsFirstCall) {
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  MPI_Comm fresh = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  for (int call = 0; call < 2; ++call) {
    const long before = sleeps();
    if (rank_in() == 0) sleep_microseconds(300'000);
    MPI_Barrier(fresh);
    if (rank_in() != 0) {
      EXPECT_GT(sleeps() - before, 2) << "in call " << call;
    }
  }
  MPI_Comm_free(&fresh);
}

TEST_F(Progress, OthersLeaveWhileTheLastRankToEnterStaysOutsideMpi) {
  SharedCounter entered;
  SharedCounter left;
  const int last = size_of() - 1;
  int rounds = 0;
  for (const Collective collective : all_collectives) {
    for (const std::size_t bytes : {8, 300'000}) {
      ++rounds;
      if (rank_in() == last) {
        entered.wait_for(rounds * last);
        sleep_microseconds(500);
      } else {
        entered.add();
      }
      check({.collective = collective, .root = rounds % 3 == 0 ? last : 0}, bytes);
      left.add();
      left.wait_for(rounds * size_of());
    }
  }
}

TEST_F(Progress, AWaitingRankReceivesASynchronousSend) {
  for (const Collective collective : waiting_collectives) {
    const Bytes message = random_bytes(index_of(collective), large_bytes);
    Bytes received(large_bytes);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in() == 0) MPI_Irecv(received.data(), large_bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    if (rank_in() == 1) {
      // Long enough for rank 0 to stop spinning.
      sleep_microseconds(20'000);
      MPI_Ssend(message.data(), large_bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    check({collective}, 8);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank_in() == 0) report("MPI_Ssend", "the message", difference(received, message));
  }
}

TEST_F(Progress, ARootWaitingForRoomFinishesItsOwnSend) {
  Bytes message = rank_in() == 0 ? random_bytes(1, large_bytes) : Bytes(large_bytes);
  MPI_Request request = MPI_REQUEST_NULL;
  TypePool pool;
  // A strided message cannot be fetched by the receiver alone.
  MPI_Datatype strided = pool.make(MPI_Type_vector, large_bytes / 64, 32, 64, MPI_BYTE);
  if (rank_in() == 0) MPI_Issend(message.data(), 1, strided, 1, 0, MPI_COMM_WORLD, &request);
  if (rank_in() == 1) MPI_Recv(message.data(), 1, strided, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  check({Collective::bcast}, 2 * large_bytes);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Progress, AWaitingRankServesLockPutAndUnlock) {
  Bytes exposed(large_bytes);
  const Bytes message = random_bytes(2, large_bytes);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(exposed.data(), large_bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (rank_in() == 1) {
    sleep_microseconds(5000);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(message.data(), large_bytes, MPI_BYTE, 0, 0, large_bytes, MPI_BYTE, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_free(&window);
  if (rank_in() == 0) report("MPI_Put", "the window", difference(exposed, message));
}

TEST_F(Progress, OneTestAfterABarrierSeesWhatAPeerDidBeforeIt) {
  int exposed = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group partner = MPI_GROUP_NULL;
  const int other = rank_in() == 0 ? 1 : 0;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &other, &partner);
  for (int round = 0; round < 20; ++round) {
    if (rank_in() == 0) MPI_Win_start(partner, 0, window);
    if (rank_in() == 1) MPI_Win_post(partner, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in() == 0) MPI_Win_complete(window);
    // Entering last, this rank has no wait in which to poll.
    if (rank_in() == 1) sleep_microseconds(2000);
    MPI_Barrier(MPI_COMM_WORLD);
    int ended = 1;
    if (rank_in() == 1) MPI_Win_test(window, &ended);
    EXPECT_TRUE(ended);
    if (ended == 0) MPI_Win_wait(window);
  }
  MPI_Group_free(&partner);
  MPI_Group_free(&world);
  MPI_Win_free(&window);
}

TEST_F(Progress, TheSpaceOfABufferedSendIsFreeAfterABarrierThatFollowsItsReceive) {
  constexpr int bytes = 1 << 20;
  Bytes message(bytes);
  Bytes space(bytes + 4 * MPI_BSEND_OVERHEAD);
  MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
  for (int round = 0; round < 10; ++round) {
    if (rank_in() == 0) MPI_Bsend(message.data(), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank_in() == 1) MPI_Recv(message.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank_in() == 0) sleep_microseconds(2000);
    check({Collective::barrier}, 0);
  }
  void* detached = nullptr;
  int size = 0;
  EXPECT_EQ(MPI_Buffer_detach(&detached, &size), MPI_SUCCESS);
}

TEST_F(Progress, AWaitingRankAdvancesItsNonblockingCollective) {
  MPI_Comm fresh = duplicate();
  // On the new communicator, rank 0 waits in the set-up.
  for (MPI_Comm comm : {MPI_COMM_WORLD, fresh}) {
    std::vector<int> sums(30'000, rank_in() + 1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_INT, MPI_SUM, comm, &request);
    if (rank_in() != 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
    check({Collective::allreduce, comm}, 8);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(sums.back(), size_of() * (size_of() + 1) / 2);
  }
  MPI_Comm_free(&fresh);
}

TEST_F(Progress, StartingIbarrierOnANewCommunicatorWaitsForNobody) {
  MPI_Comm comm = duplicate();
  int token = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 1) MPI_Recv(&token, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  MPI_Ibarrier(comm, &request);
  if (rank_in() == 0) MPI_Send(&token, 1, MPI_INT, 1, 0, comm);
  check({Collective::allgather, comm}, 8);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
}

TEST_F(Progress, ASlowReaderGetsItsBroadcastAfterTheRootHasMovedToNewCommunicators) {
  const bool is_slow = rank_in() == size_of() - 1;
  MPI_Comm without_slow = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, is_slow ? 1 : 0, 0, &without_slow);
  for (const std::size_t bytes : {8, 20'000}) {
    MPI_Comm old = duplicate();
    MPI_Barrier(old);
    if (is_slow) sleep_microseconds(100'000);
    check({Collective::bcast, old}, bytes);
    MPI_Comm_free(&old);
    // The quick ranks can set this one up, and overwrite whatever it inherits, while the slow one still sleeps.
    MPI_Comm next = duplicate(without_slow);
    for (std::uint64_t round = 1; round <= 40; ++round)
      check({.collective = Collective::bcast, .comm = next, .salt = round}, bytes);
    MPI_Comm_free(&next);
  }
  MPI_Comm_free(&without_slow);
}

TEST_F(Progress, WildcardReceivesNeverMatchTuttisTraffic) {
  MPI_Comm fresh = duplicate();
  const std::array<MPI_Comm, 3> comms = {MPI_COMM_WORLD, MPI_COMM_SELF, fresh};
  std::array<int, 3> received{};
  std::array<MPI_Request, 3> requests{};
  for (std::size_t i = 0; i < comms.size(); ++i) {
    MPI_Irecv(&received[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &requests[i]);
  }
  for (MPI_Comm comm : comms) {
    for (const Collective collective : all_collectives) check({collective, comm}, 5000);
  }
  for (std::size_t i = 0; i < comms.size(); ++i) {
    const int token = 4711;
    MPI_Send(&token, 1, MPI_INT, rank_in(comms[i]), 0, comms[i]);
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    EXPECT_EQ(received[i], token);
  }
  MPI_Comm_free(&fresh);
}

}  // namespace
}  // namespace tutti::mpi_test
