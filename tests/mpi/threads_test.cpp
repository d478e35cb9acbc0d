// MPI_THREAD_MULTIPLE; needs --threads.

#include <gtest/gtest.h>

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
