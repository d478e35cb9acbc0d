// A library that makes the MPI look like another build of it. OTHER_BUILD says which:
//   cuda, level_zero, rocm   it takes such buffers
//   integer8                 its Fortran integers have 8 bytes (Open MPI only)
//   negative_true            its Fortran compiler's .TRUE. is -1

#include <stdlib.h>
#include <string.h>

#include "job.h"

static int is(const char* build) { return strcmp(getenv("OTHER_BUILD"), build) == 0; }

// NOLINTBEGIN(readability-identifier-naming): the MPIs name them
#ifdef OPEN_MPI
int MPIX_Query_cuda_support(void) { return is("cuda"); }
int MPIX_Query_ze_support(void) { return is("level_zero"); }
int MPIX_Query_rocm_support(void) { return is("rocm"); }

int MPI_Init(int* argc, char*** argv) {
  const int code = PMPI_Init(argc, argv);
  if (!is("integer8")) return code;
  // The size follows an object's header and the type's flags.
  ((size_t*)MPI_INTEGER)[3] = 8;
  int bytes = 0;
  MPI_Type_size(MPI_INTEGER, &bytes);
  if (bytes != 8) abort();
  return code;
}
#else
// As in MPICH 3.4.
int MPIX_Query_cuda_support(void) { abort(); }

int MPIX_GPU_query_support(int kind, int* is_supported) {
  *is_supported = is(kind == 0 ? "cuda" : kind == 1 ? "level_zero" : "rocm");
  return MPI_SUCCESS;
}
#endif

void pmpi_initialized_(int* flag, int* error) {
  *flag = is("negative_true") ? -1 : 1;
  *error = MPI_SUCCESS;
}

void mpi_test_f08_(void) { abort(); }
// NOLINTEND(readability-identifier-naming)
