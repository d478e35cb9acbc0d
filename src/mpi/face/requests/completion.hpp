#pragma once

#include "mpi/face/host.hpp"

// The calls on requests, of which any may be Tutti's and any the host's. Each returns `declined` if Tutti has no part.

namespace tutti::mpi::calls {

int wait(MPI_Request* handle, MPI_Status* status);
int waitall(int count, MPI_Request* handles, MPI_Status* statuses);
int waitany(int count, MPI_Request* handles, int* index, MPI_Status* status);
int waitsome(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses);

int test(MPI_Request* handle, int* flag, MPI_Status* status);
int testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses);
int testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status);
int testsome(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses);

int start(MPI_Request* handle);
int startall(int count, MPI_Request* handles);
int cancel(MPI_Request* handle);
int request_free(MPI_Request* handle);

int request_get_status(MPI_Request handle, int* flag, MPI_Status* status);
int request_get_status_all(int count, MPI_Request* handles, int* flag, MPI_Status* statuses);
int request_get_status_any(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status);
int request_get_status_some(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses);

}  // namespace tutti::mpi::calls

namespace tutti::mpi {

/// MPI_Test for a request that may be Tutti's or the host's.
int test_any_request(MPI_Request& handle, int& flag, MPI_Status& status);

}  // namespace tutti::mpi
