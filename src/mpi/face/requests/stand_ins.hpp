#pragma once

#include "mpi/binding.hpp"
#include "mpi/face/host.hpp"

// A program that refers weakly to a newer function finds Tutti's, and takes it for the host's. So these must work on a
// host that lacks them.

namespace tutti::mpi {

/// What takes the host's place for the C form of that function, or null.
void* stand_in_for(Function function);

/// The host's MPI_Request_get_status_all and its kin, or their stand-ins.
int host_status_all(int count, MPI_Request* handles, int* flag, MPI_Status* statuses);
int host_status_any(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status);
int host_status_some(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses);

}  // namespace tutti::mpi
