// Checked calls from seeded numbers. All ranks draw equally many, whatever their communicator.
#pragma once

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {

/// Spreads evenly over the powers of two up to 2^`largest_power`.
std::size_t random_size(Random& random, int largest_power);

Call random_call(Random& random, Collective collective, MPI_Comm comm, std::uint64_t step);

/// Each rank picks its two types from a basic one and two layouts of it.
void check_random_layouts(Random& random, const Call& call, int depth, std::size_t bytes);

/// On ints, or on random layouts and with a random operator.
void check_random_data(Random& random, const Call& call, std::size_t bytes);

}  // namespace tutti::mpi_test
