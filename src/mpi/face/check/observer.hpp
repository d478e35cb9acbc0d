#pragma once

#include "mpi/binding.hpp"
#include "mpi/face/host.hpp"
#include "mpi/face/host_bootstrap.hpp"

// What the rest of the face knows of `--check`. The checker sees calls as machine words, through `tutti_observer`, on
// their way to the usual wrappers. So a run without it has no part of it on any path.

namespace tutti::mpi {

/// The Observer of a checked run.
int check_call(const Target& target, const Words& words, const void* site);

bool is_checking();

/// Before the host's MPI_Init.
void note_threads_before_start();

/// Starts checking on all ranks, or says why it cannot. Collective over the world.
void start_checking(HostBootstrap& world, bool lends_requests);

/// For a thread that waits.
void attend_to_checks();

/// Makes sure that all ranks have made the same calls, if they are checked. Collective over the world.
void stop_checking();

}  // namespace tutti::mpi
