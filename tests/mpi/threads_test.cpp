// MPI_THREAD_MULTIPLE; needs --threads.

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

/// Runs each thread on a new communicator of its own. Odd ranks start them in the opposite order.
void run_threads(int count, void (*work)(MPI_Comm comm, std::uint64_t thread)) {
  int provided = 0;
  MPI_Query_thread(&provided);
  ASSERT_EQ(provided, MPI_THREAD_MULTIPLE);
  std::vector<MPI_Comm> comms(count);
  for (MPI_Comm& comm : comms) comm = duplicate();
  std::vector<std::thread> threads;
  for (int i = 0; i < count; ++i) {
    const int thread = rank_in() % 2 == 0 ? i : count - 1 - i;
    threads.emplace_back(work, comms[thread], thread);
    sleep_microseconds(10'000);
  }
  for (std::thread& thread : threads) thread.join();
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(Threads, TwoCommunicatorsMayStartInOppositeOrders) {
  run_threads(2, [](MPI_Comm comm, std::uint64_t thread) {
    for (const std::size_t bytes : typical_sizes()) {
      for (const Collective collective : all_collectives)
        check({.collective = collective, .comm = comm, .salt = thread}, bytes);
    }
  });
}

TEST(Threads, ATypeMayBeFreedWhileAnotherThreadIsInACollectiveWithIt) {
  constexpr int count = 1000;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_INT, &spaced);
  MPI_Type_commit(&spaced);
  std::vector<int> values(2 * count, rank_in());
  std::atomic<bool> has_called = false;
  std::thread caller([&, type = spaced] {
    if (rank_in() == 0) MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    has_called = true;
    MPI_Bcast(values.data(), 1, type, 0, MPI_COMM_WORLD);
  });
  if (rank_in() == 1) {
    while (!has_called) sleep_microseconds(100);
    sleep_microseconds(200'000);
    MPI_Type_free(&spaced);
    // Another type would take the place of its record.
    TypePool pool;
    check_movement({Collective::bcast, MPI_COMM_SELF}, 16, {spaced_int(pool), spaced_int(pool)});
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  caller.join();
  if (rank_in() != 1) MPI_Type_free(&spaced);
  for (int i = 0; i < 2 * count; ++i) EXPECT_EQ(values[i], i % 2 == 0 ? 0 : rank_in());
}

TEST(Threads, MakeAndFreeTypesWhileOthersUseTheirs) {
  run_threads(3, [](MPI_Comm comm, std::uint64_t thread) {
    Random random(mix(options().seed, thread));
    for (std::uint64_t step = 1; step <= 100; ++step) {
      TypePool pool;
      MPI_Datatype layout = random_layout(pool, random, MPI_INT, 2);
      const std::size_t count = random.between(1, 200);
      check_movement({.collective = random.among(movements()), .comm = comm, .salt = step}, count * bytes_in(layout),
                     {layout, MPI_INT});
      check_reduction({.collective = random.among(reductions()), .comm = comm, .salt = step}, count,
                      matrix_product(layout));
    }
  });
}

TEST(Threads, ShareATypeFromItsFirstUse) {
  static std::vector<MPI_Datatype> layouts;
  TypePool pool;
  layouts = layouts_of_ints(pool);
  run_threads(3, [](MPI_Comm comm, std::uint64_t thread) {
    for (MPI_Datatype layout : layouts) {
      check_movement({.collective = Collective::alltoall, .comm = comm, .salt = thread}, 9 * bytes_in(layout),
                     {layout, layout});
    }
  });
}

TEST(Threads, MakeAndFreeCommunicatorsAtTheSameTime) {
  run_threads(2, [](MPI_Comm parent, std::uint64_t thread) {
    for (std::uint64_t round = 0; round < 5; ++round) {
      MPI_Comm comm = duplicate(parent);
      check({.collective = Collective::allreduce, .comm = comm, .salt = 2 * round + thread}, 3000);
      MPI_Comm_free(&comm);
    }
  });
}

TEST(Threads, MayTakeTurnsOnOneCommunicator) {
  for (const Collective collective : all_collectives) {
    std::thread([=] { check({collective}, 3000); }).join();
    check({collective}, 8);
  }
}

}  // namespace
}  // namespace tutti::mpi_test
