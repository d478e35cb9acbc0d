#pragma once

namespace tutti::mpi {

/// Sends each function that Tutti serves or observes in this job to its entry point in the binding. All others stay one
/// jump to the MPI.
void open_routes();

/// Sends all to the MPI again.
void close_routes();

}  // namespace tutti::mpi
