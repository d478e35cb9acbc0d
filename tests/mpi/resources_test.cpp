// What Tutti holds stays bounded.

#include <gtest/gtest.h>

#include "mpi/support/check.hpp"
#include "mpi/support/usage.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

constexpr long mebibyte = 1 << 20;

/// The allowances are for the host's own pools. A leak of the smallest block on each round exceeds the heap's. Those
/// pools also grow in rare leaps, while a leak would show in every try.
void expect_flat_over_ten_thousand(void (*round)(std::uint64_t number), long hosts_leak_bytes = 0) {
  const long allowed_bytes = hosts_leak_bytes + mebibyte / 4;
  std::uint64_t number = 0;
  while (number < 500) round(number++);
  Usage before;
  Usage after;
  for (int tries = 0, leapt = 1; tries < 4 && leapt != 0; ++tries) {
    before = measure_usage();
    for (int i = 0; i < 10'000; ++i) round(number++);
    after = measure_usage();
    leapt = after.heap_bytes > before.heap_bytes + allowed_bytes;
    TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &leapt, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  EXPECT_LE(after.maps, before.maps + 4);
  EXPECT_LE(after.descriptors, before.descriptors);
  EXPECT_LE(after.heap_bytes, before.heap_bytes + allowed_bytes);
  EXPECT_LE(after.resident_bytes, before.resident_bytes + 4 * mebibyte);
}

/// Duplicates the world until the host refuses, or until there are `most`.
std::vector<MPI_Comm> duplicate_while_allowed(std::size_t most, void (*use)(MPI_Comm, std::size_t number)) {
  std::vector<MPI_Comm> comms;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm comm = MPI_COMM_NULL;
  while (comms.size() < most && MPI_Comm_dup(MPI_COMM_WORLD, &comm) == MPI_SUCCESS) {
    use(comm, comms.size());
    comms.push_back(comm);
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  return comms;
}

TEST(Resources, StayFlatOverTenThousandCommunicators) {
  expect_flat_over_ten_thousand([](std::uint64_t number) {
    MPI_Comm comm = duplicate();
    check({.collective = Collective::allreduce, .comm = comm, .salt = number}, 8);
    MPI_Comm_free(&comm);
  });
}

TEST(Resources, StayFlatOverTenThousandDatatypes) {
  static constexpr auto make = [](TypePool& pool, std::uint64_t number) {
    return pool.make(MPI_Type_vector, 2, 1, static_cast<int>(number % 7) + 1, spaced_int(pool));
  };
  // MPICH 4.0 and MVAPICH on UCX leak a block per committed type in about half of all processes, with or without Tutti.
  const long before = measure_usage().heap_bytes;
  for (std::uint64_t number = 0; number < 10'000; ++number) {
    TypePool pool;
    make(pool, number);
  }
  const bool leaks = mpi_is("MPICHVersion:4.0") || mpi_is("MVAPICH");
  const long hosts_leak_bytes = leaks ? std::max(0L, measure_usage().heap_bytes - before) : 0;
  const auto round = [](std::uint64_t number) {
    TypePool pool;
    MPI_Datatype nested = make(pool, number);
    check_movement({.collective = Collective::bcast, .salt = number}, 8, {nested, nested});
  };
  expect_flat_over_ten_thousand(round, hosts_leak_bytes);
}

TEST(Resources, NearlyAsManyCommunicatorsLiveAsTheHostAllows) {
  // MPICH has 2,048 contexts. Open MPI has 65,536, too many to try.
  constexpr std::size_t most = 4000;
  constexpr std::size_t least = 2048 - 16;
  std::vector<MPI_Comm> comms = duplicate_while_allowed(most, [](MPI_Comm comm, std::size_t number) {
    check({.collective = Collective::allreduce,
           .comm = comm,
           .path = number < 2000 ? Path::tutti : Path::either,
           .salt = number},
          8);
  });
  EXPECT_GE(comms.size(), least);
  for (std::size_t number = 0; number < 100 && number < comms.size(); ++number) {
    check({.collective = Collective::allgather, .comm = comms[number], .path = Path::either, .salt = number}, 3000);
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);

  // Once every rank has let go, there is room again.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Comm comm = duplicate();
  check({Collective::allreduce, comm}, 8);
  MPI_Comm_free(&comm);
}

TEST(SharedMemory, TakesLittleAddressSpace) {
  check({Collective::alltoall}, mebibyte);
  // Its own heap takes one GiB.
  EXPECT_LT(measure_usage().tuttis_mapped_bytes, (1024 + 64 * size_of()) * mebibyte);
}

// Needs a job of its own, in which no other communicator has touched the arena.
TEST(SharedMemory, IsAtMostTwoMebibytesPerRankWhateverTheMessage) {
  for (const Collective collective : all_collectives) {
    for (int root = 0; root < (has_root(collective) ? size_of() : 1); ++root) {
      for (const long bytes : {8L, 2000L, 3 * mebibyte}) check({.collective = collective, .root = root}, bytes);
    }
  }
  check({Collective::allreduce}, 24 * mebibyte);
  // The shares add up only while no rank touches further pages.
  TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  long bytes = measure_usage().arena_share_bytes;
  TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &bytes, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_GT(bytes, mebibyte);
  EXPECT_LE(bytes, 2 * mebibyte * size_of());
}

}  // namespace
}  // namespace tutti::mpi_test
