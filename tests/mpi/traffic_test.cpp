// Messages among all ranks, on one node or several. A test that fails may hang, until the harness's alarm names it.

#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <numeric>

#include "mpi/support/check.hpp"
#include "mpi/support/random_messages.hpp"
#include "mpi/support/spy.h"
#include "mpi/support/usage.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

/// Each has a communicator on which no wildcard has been used.
class Traffic : public testing::Test {
 protected:
  void SetUp() override { expect_message_path(Path::either); }
  void TearDown() override {
    expect_message_path(is_on_one_node() ? Path::tutti : Path::either);
    MPI_Comm_free(&comm);
  }

  void renew() {
    MPI_Comm_free(&comm);
    comm = duplicate();
  }

  /// Every other rank ends its sends to one that has posted its receives and then blocks in `collective`.
  void send_to_a_blocked_rank(const std::function<void()>& collective) {
    for (int round = 0; round < 4 * ranks; ++round) {
      const int blocked = round / 4;
      const bool is_wildcard = round % 2 == 1;
      const bool is_flood = round % 4 >= 2;
      const int messages = is_flood ? 400 : 2;
      const int bytes = is_flood ? 3000 : round % 3 * 50'000;
      renew();
      std::vector<Bytes> received(rank == blocked ? messages * (ranks - 1) : 0, Bytes(bytes));
      std::vector<MPI_Request> requests(received.size());
      std::vector<MPI_Status> statuses(received.size());
      for (int i = 0; i < std::ssize(received); ++i) {
        const int source = is_wildcard ? MPI_ANY_SOURCE : (rank + 1 + i / messages) % ranks;
        MPI_Irecv(received[i].data(), bytes, MPI_BYTE, source, 0, comm, &requests[i]);
      }
      for (int i = 0; i < messages && rank != blocked; ++i)
        (is_flood ? MPI_Send : MPI_Ssend)(random_bytes(mix(rank, i), bytes).data(), bytes, MPI_BYTE, blocked, 0, comm);
      collective();
      MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
      std::vector<int> next(ranks);
      for (int i = 0; i < std::ssize(received); ++i) {
        const int source = statuses[i].MPI_SOURCE;
        EXPECT_EQ(difference(received[i], random_bytes(mix(source, next[source]++), bytes)), "");
      }
    }
  }

  const int rank = rank_in();
  const int ranks = size_of();
  MPI_Comm comm = duplicate();
};

TEST_F(Traffic, ReachesARankThatIsBlockedInAConstructor) {
  send_to_a_blocked_rank([] {
    MPI_Comm made = duplicate();
    MPI_Comm_free(&made);
  });
}

TEST_F(Traffic, ReachesARankThatIsBlockedInAFence) {
  void* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
  send_to_a_blocked_rank([&] { MPI_Win_fence(0, window); });
  MPI_Win_free(&window);
  spy_take_host_calls();
}

TEST_F(Traffic, ReachesARankThatIsBlockedInAFileCall) {
  int id = getpid();
  MPI_Bcast(&id, 1, MPI_INT, 0, comm);
  const std::string path = std::filesystem::temp_directory_path() / ("blocked_rank." + std::to_string(id));
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(comm, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  send_to_a_blocked_rank([&] { MPI_File_set_size(file, 100); });
  MPI_File_close(&file);
  spy_take_host_calls();
}

TEST_F(Traffic, ReachesABlockedRankBehindALongSendToAnother) {
  Bytes long_one(4 << 20);
  Bytes middling = rank == 0 ? random_bytes(1, 128 << 10) : Bytes(128 << 10);
  std::array requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank == 1) MPI_Irecv(middling.data(), 128 << 10, MPI_BYTE, 0, 1, comm, &requests[1]);
  if (rank == 0) {
    MPI_Isend(long_one.data(), 4 << 20, MPI_BYTE, ranks - 1, 0, comm, &requests[0]);
    MPI_Isend(middling.data(), 128 << 10, MPI_BYTE, 1, 1, comm, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  }
  TUTTI_NATIVE(Barrier)(comm);
  if (rank == ranks - 1) MPI_Recv(long_one.data(), 4 << 20, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_TRUE(rank != 1 || middling == random_bytes(1, 128 << 10));
}

/// Rank 0 never has to wait for rank 1's stream, which goes on until two synchronous sends to rank 0 have ended.
TEST_F(Traffic, MovesWhileItsReceiverIsBusyWithAStream) {
  const int last = ranks - 1;
  std::array requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  std::array<int, 2> data{};
  if (rank == 0) {
    MPI_Irecv(&data[0], 1, MPI_INT, last, 1, comm, &requests[0]);
    TUTTI_NATIVE(Irecv)(&data[1], 1, MPI_INT, last, 2, comm, &requests[1]);
    for (int goes_on = 1; goes_on != 0; sleep_microseconds(1))
      MPI_Recv(&goes_on, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
  }
  if (rank == last) {
    sleep_microseconds(3000);
    data = {7, 8};
    MPI_Issend(&data[0], 1, MPI_INT, 0, 1, comm, &requests[0]);
    TUTTI_NATIVE(Issend)(&data[1], 1, MPI_INT, 0, 2, comm, &requests[1]);
  }
  if (rank == last && last > 1) {
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    MPI_Send(nullptr, 0, MPI_INT, 1, 3, comm);
  }
  if (rank == 1 && last > 1) MPI_Irecv(nullptr, 0, MPI_INT, last, 3, comm, &requests[0]);
  for (int has_ended = 0; rank == 1 && has_ended == 0;) {
    MPI_Testall(2, requests.data(), &has_ended, MPI_STATUSES_IGNORE);
    const int goes_on = 1 - has_ended;
    MPI_Send(&goes_on, 1, MPI_INT, 0, 0, comm);
  }
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_TRUE(rank != 0 || data == (std::array{7, 8}));
}

TEST_F(Traffic, FromNobodyHasItsStatusBesideASendThatTheMpiCarries) {
  int flag = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 5, comm, &flag, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  int number = -1;
  MPI_Status status{};
  MPI_Sendrecv(&rank, 1, MPI_INT, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, 4, &number, 1, MPI_INT,
               rank > 0 ? rank - 1 : MPI_PROC_NULL, 4, comm, &status);
  EXPECT_EQ(std::tuple(number, status.MPI_SOURCE, status.MPI_TAG),
            rank > 0 ? std::tuple(rank - 1, rank - 1, 4) : std::tuple(-1, MPI_PROC_NULL, MPI_ANY_TAG));
}

TEST_F(Traffic, OfAllModesAndSizesKeepsItsOrder) {
  const AttachedBuffer buffer;
  Random random(options().seed);
  for (int round = 0; round < 20; ++round) {
    if (round % 2 == 0) renew();
    exchange_random_messages(random, comm, 150, round % 5 == 0 ? 22 : 16, round % 4 > 0);
  }
}

TEST_F(Traffic, GoesToTheEarliestReceiveThatFits) {
  const int left = (rank + ranks - 1) % ranks;
  const std::array<std::pair<int, int>, 6> patterns = {
      {{left, 2}, {left, MPI_ANY_TAG}, {MPI_ANY_SOURCE, 1}, {left, 1}, {MPI_ANY_SOURCE, MPI_ANY_TAG}, {left, 2}}};
  std::array<int, 6> received{};
  std::array<MPI_Request, 6> requests{};
  for (int i = 0; i < 6; ++i)
    MPI_Irecv(&received[i], 1, MPI_INT, patterns[i].first, patterns[i].second, comm, &requests[i]);
  MPI_Barrier(comm);
  for (int number = 0; const int tag : {1, 2, 2, 1, 2, 1})
    MPI_Send(&++number, 1, MPI_INT, (rank + 1) % ranks, tag, comm);
  MPI_Waitall(6, requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_EQ(received, (std::array{2, 1, 4, 6, 3, 5}));
}

TEST_F(Traffic, ThatRacesForOneWildcardIsKeptInOrder) {
  constexpr int messages = 30;
  for (int round = 0; round < 5 * ranks; ++round) {
    renew();
    const int receiver = round % ranks;
    for (int i = 0; i < messages && rank != receiver; ++i) MPI_Send(&i, 1, MPI_INT, receiver, 0, comm);
    std::vector<int> next(ranks);
    for (int i = 0; i < messages * (ranks - 1) && rank == receiver; ++i) {
      int number = -1;
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Status status{};
      MPI_Irecv(&number, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
      MPI_Wait(&request, &status);
      EXPECT_EQ(number, next[status.MPI_SOURCE]++);
    }
  }
}

/// The sparse exchange of Hoefler, Siebert and Lumsdaine: a rank enters the barrier once its sends have been matched.
TEST_F(Traffic, AConsensusOfIssendIprobeAndIbarrierMissesNothing) {
  MPI_Barrier(comm);
  for (int round = 0; round < 300; ++round) {
    const auto sends = [&](int from, int to) { return mix(round, from * ranks + to) % 3 == 0; };
    std::vector<MPI_Request> requests;
    std::vector<int> expected(ranks);
    std::vector<int> received(ranks);
    for (int peer = 0; peer < ranks; ++peer) {
      expected[peer] = sends(peer, rank) ? round + 1 : 0;
      if (sends(rank, peer)) MPI_Issend(&round, 1, MPI_INT, peer, round % 2, comm, &requests.emplace_back());
    }
    MPI_Request barrier = MPI_REQUEST_NULL;
    for (int has_entered = 0, has_ended = 0; has_ended == 0;) {
      int flag = 0;
      MPI_Status status{};
      MPI_Iprobe(MPI_ANY_SOURCE, round % 2, comm, &flag, &status);
      if (flag != 0) MPI_Recv(&received[status.MPI_SOURCE], 1, MPI_INT, status.MPI_SOURCE, round % 2, comm, &status);
      if (flag != 0) ++received[status.MPI_SOURCE];
      if (has_entered != 0) {
        MPI_Test(&barrier, &has_ended, MPI_STATUS_IGNORE);
      } else if (MPI_Testall(static_cast<int>(requests.size()), requests.data(), &has_entered, MPI_STATUSES_IGNORE);
                 has_entered != 0) {
        MPI_Ibarrier(comm, &barrier);
      }
    }
    EXPECT_EQ(received, expected) << "round " << round;
  }
  spy_take_host_calls();
}

TEST_F(Traffic, ArrivesOnACommunicatorThatIsStillBeingMadeOrHasBeenFreed) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &group);
  const int one = 1;
  const int left = (rank + ranks - 1) % ranks;
  const int right = (rank + 1) % ranks;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(comm, 1, &ranks, &one, 0, &ring);
  std::vector<int> ends(ranks);
  std::iota(ends.begin(), ends.end(), 1);
  const std::vector<int> edges(ranks, 0);
  const std::vector<std::function<void(MPI_Comm*)>> constructors = {
      [&](MPI_Comm* made) { MPI_Comm_dup(comm, made); },
      [&](MPI_Comm* made) { MPI_Comm_dup_with_info(comm, MPI_INFO_NULL, made); },
      [&](MPI_Comm* made) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Comm_idup(comm, made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      },
      [&](MPI_Comm* made) { MPI_Comm_split(comm, 0, 0, made); },
      [&](MPI_Comm* made) { MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made); },
      [&](MPI_Comm* made) { MPI_Comm_create(comm, group, made); },
      [&](MPI_Comm* made) { MPI_Comm_create_group(comm, group, 0, made); },
      [&](MPI_Comm* made) { MPI_Cart_create(comm, 1, &ranks, &one, 0, made); },
      [&](MPI_Comm* made) { MPI_Cart_sub(ring, &one, made); },
      [&](MPI_Comm* made) { MPI_Graph_create(comm, ranks, ends.data(), edges.data(), 0, made); },
      [&](MPI_Comm* made) {
        // MVAPICH hangs in this one, also without Tutti.
        mpi_is("MVAPICH") ? MPI_Comm_dup(comm, made)
                          : MPI_Dist_graph_create(comm, 1, &rank, &one, &right, &one, MPI_INFO_NULL, 0, made);
      },
      [&](MPI_Comm* made) {
        MPI_Dist_graph_create_adjacent(comm, 1, &left, &one, 1, &right, &one, MPI_INFO_NULL, 0, made);
      }};
  // All have the same ranks and tag, and the receives are posted in reverse.
  std::vector<MPI_Comm> made(2 * constructors.size());
  std::vector<int> sent(made.size());
  std::vector<int> received(made.size(), -1);
  std::vector<MPI_Request> requests;
  std::iota(sent.begin(), sent.end(), 0);
  for (const int& i : sent) {
    constructors[i / 2](&made[i]);
    MPI_Issend(&i, 1, MPI_INT, (rank_in(made[i]) + 1) % size_of(made[i]), 0, made[i], &requests.emplace_back());
  }
  for (std::size_t i = made.size(); i-- > 0;) {
    const int members = size_of(made[i]);
    MPI_Irecv(&received[i], 1, MPI_INT, (rank_in(made[i]) + members - 1) % members, 0, made[i],
              &requests.emplace_back());
    MPI_Comm_free(&made[i]);
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_EQ(received, sent);
  MPI_Comm_free(&ring);
  MPI_Group_free(&group);
  spy_take_host_calls();
}

long heap_bytes() { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); }

class Flood : public testing::Test {
 protected:
  /// The next test's messages must not count towards this one's memory.
  void TearDown() override { TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD); }
};

TEST_F(Flood, OfMiddlingMessagesWaitsInItsSender) {
  Bytes data(128 << 10);
  std::vector<MPI_Request> requests(1000, MPI_REQUEST_NULL);
  const long before = heap_bytes();
  if (rank_in() == 0) {
    for (MPI_Request& request : requests) MPI_Isend(data.data(), 128 << 10, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Send(nullptr, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
  } else {
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_LT(heap_bytes() - before, 40 << 20);
    for (MPI_Request& request : requests) MPI_Irecv(data.data(), 128 << 10, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  }
  MPI_Waitall(1000, requests.data(), MPI_STATUSES_IGNORE);
}

TEST_F(Flood, OfBufferedSendsIsHeldUpByDetachingTheBuffer) {
  Bytes data(3 << 20);
  const long before = heap_bytes();
  for (int round = 0; round < 20; ++round) {
    if (rank_in() == 1) {
      sleep_microseconds(2000);
      MPI_Recv(data.data(), 3 << 20, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      const AttachedBuffer buffer;
      MPI_Bsend(data.data(), 3 << 20, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    EXPECT_LT(heap_bytes() - before, 2 << 20);
  }
}

#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
TEST_F(Flood, OfBufferedSendsIsHeldUpByEveryFlush) {
  Bytes data(3 << 20);
  Bytes space(data.size() + MPI_BSEND_OVERHEAD);
  const int room = static_cast<int>(space.size());
  MPI_Comm comm = duplicate();
  const long before = heap_bytes();
  for (int form = 0; form < 5; ++form) {
    if (rank_in() == 1) {
      sleep_microseconds(20'000);
      MPI_Recv(data.data(), 3 << 20, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
      continue;
    }
    form < 2 ? MPI_Buffer_attach(space.data(), room) : MPI_Comm_attach_buffer(comm, space.data(), room);
    MPI_Bsend(data.data(), 3 << 20, MPI_BYTE, 1, 0, comm);
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == 0) MPI_Buffer_flush();
    if (form == 1) MPI_Buffer_iflush(&request);
    if (form == 2) MPI_Comm_flush_buffer(comm);
    if (form == 3) MPI_Comm_iflush_buffer(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(form == 4 || heap_bytes() - before < 2 << 20) << form;
    void* address = nullptr;
    int bytes = 0;
    form < 2 ? MPI_Buffer_detach(&address, &bytes) : MPI_Comm_detach_buffer(comm, &address, &bytes);
    EXPECT_LT(heap_bytes() - before, 2 << 20);
  }
  MPI_Comm_free(&comm);
}
#endif

TEST_F(Flood, OfEagerMessagesWaitsInItsSenderWhileAFreedRequestIsPending) {
  Bytes data(8000);
  const long before = heap_bytes();
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 1) MPI_Issend(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
  if (rank_in() == 1) MPI_Request_free(&request);
  for (int i = 0; i < 10'000; ++i) {
    rank_in() == 0 ? MPI_Send(data.data(), 8000, MPI_BYTE, 1, 0, MPI_COMM_WORLD)
                   : MPI_Recv(data.data(), 8000, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank_in() == 1 && i < 1000) sleep_microseconds(1);
    EXPECT_TRUE(i != 1000 || heap_bytes() - before < 40 << 20);
  }
  if (rank_in() == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

TEST_F(Flood, OfFreedRequestsIsForgottenAsTheyEnd) {
  constexpr int messages = 1000;
  long before = 0;
  for (int round = 0; round < 100; ++round) {
    if (round == 5) before = heap_bytes();
    for (int i = 0; i < messages; ++i) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (rank_in() == 0) MPI_Issend(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
      rank_in() == 0 ? MPI_Request_free(&request)
                     : MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  }
  EXPECT_LT(heap_bytes() - before, 4 << 20);
}

// MPICH 4.0 has room for 262,144 requests.
TEST_F(Flood, OfRequestsLeavesTheMpiItsOwnAfterwards) {
  std::vector<MPI_Request> requests(200'000);
  for (auto* make : {MPI_Recv_init, TUTTI_NATIVE(Recv_init)}) {
    for (MPI_Request& request : requests)
      EXPECT_EQ(make(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request), MPI_SUCCESS);
    for (MPI_Request& request : requests) MPI_Request_free(&request);
    // The same for requests that end in the fast path.
    for (MPI_Request& request : requests) MPI_Irecv(nullptr, 0, MPI_INT, rank_in(), 0, MPI_COMM_WORLD, &request);
    for (std::size_t i = 0; i < requests.size(); ++i) MPI_Send(nullptr, 0, MPI_INT, rank_in(), 0, MPI_COMM_WORLD);
    for (std::size_t i = 0; i < requests.size(); i += 1000) MPI_Waitall(1000, &requests[i], MPI_STATUSES_IGNORE);
  }
}

TEST_F(Flood, OfAMillionUnexpectedMessagesTakesNoMoreSharedMemory) {
  constexpr int messages = 1'000'000;
  MPI_Comm flooded = duplicate();
  const long before = measure_usage().tuttis_shared_bytes;
  expect_message_path(Path::either);
  for (int i = 0; i < messages && rank_in() == 0; ++i) MPI_Send(&i, 1, MPI_INT, 1, i % 1000, flooded);
  // These would take hours if each searched the flood.
  for (int i = 0, other = 0; i < messages / 10; ++i) {
    MPI_Sendrecv(&i, 1, MPI_INT, 1 - rank_in(), 1000, &other, 1, MPI_INT, i % 2 == 0 ? MPI_ANY_SOURCE : 1 - rank_in(),
                 1000, i % 2 == 0 ? MPI_COMM_WORLD : flooded, MPI_STATUS_IGNORE);
  }
  EXPECT_LT(measure_usage().tuttis_shared_bytes - before, 2 << 20);
  int misplaced = 0;
  for (int i = 0, number = 0; i < messages && rank_in() == 1; ++i) {
    MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, flooded, MPI_STATUS_IGNORE);
    misplaced += static_cast<int>(number != i);
  }
  EXPECT_EQ(misplaced, 0);
  expect_message_path(Path::tutti);
  MPI_Comm_free(&flooded);
}

}  // namespace
}  // namespace tutti::mpi_test
