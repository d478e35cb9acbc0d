#pragma once

#include <vector>

#include "profile/profile.hpp"

// Who has won the races against the MPI, for the summary and the profile.

namespace tutti::mpi {

/// To be called by one rank of the communicator. `number` is as in MpiRaces. Thread-safe.
void record_race(std::size_t number, bool spans_nodes, bool has_mpi_won, double speed_up);

/// On rank 0, those of all ranks. Collective over MPI_COMM_WORLD.
std::vector<profile::RaceOutcome> race_outcomes_of_job();

}  // namespace tutti::mpi
