// Seeded random cases. All ranks draw the same numbers; --seed=N explores others.

#include <gtest/gtest.h>

#include "mpi/support/random_calls.hpp"

namespace tutti::mpi_test {
namespace {

TEST(Random, NestedTypesMoveWhatPackAndUnpackDo) {
  Random random(options().seed);
  for (std::uint64_t step = 1; step <= 400; ++step) {
    const Call call = random_call(random, random.among(movements()), MPI_COMM_WORLD, step);
    check_random_layouts(random, call, 4, 1 + random_size(random, 12));
  }
}

TEST(Random, AnySequenceOfCallsTypesSizesAndCommunicatorsIsRight) {
  Random random(options().seed + 1);
  for (std::uint64_t step = 1; step <= 800; ++step) {
    const Collective collective = random.among(all_collectives);
    const Call call = random_call(random, collective, random.among(communicators()), step);
    if (random.between(0, 20 * size_of()) == rank_in()) sleep_microseconds(300);
    check_random_data(random, call, random_size(random, 17));
  }
}

}  // namespace
}  // namespace tutti::mpi_test
