#pragma once

namespace tutti::mpi {

/// Makes the functions of include/tutti/ work, after MPI_Init.
void open_interface();

/// Ends that, and closes the spaces that are left. Collective.
void close_interface();

}  // namespace tutti::mpi
