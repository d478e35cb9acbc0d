// A library that makes the MPI look like another build of it. OTHER_BUILD says which:
//   cuda, level_zero, rocm   it takes such buffers
//   integer8                 its Fortran integers have 8 bytes (Open MPI only)

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "support/below_tutti.h"

static int is(const char* build) { return strcmp(getenv("OTHER_BUILD"), build) == 0; }

// NOLINTBEGIN(readability-identifier-naming): the MPIs name them
#ifdef OPEN_MPI
int MPIX_Query_cuda_support(void) { return is("cuda"); }
int MPIX_Query_ze_support(void) { return is("level_zero"); }
int MPIX_Query_rocm_support(void) { return is("rocm"); }

static int (*native_init)(int*, char***);

static int init_as_other_build(int* argc, char*** argv) {
  const int code = native_init(argc, argv);
  bool* is_cuda_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
  const bool* is_built_with_cuda = dlsym(RTLD_DEFAULT, "opal_built_with_cuda_support");
  if (is("cuda") && is_built_with_cuda != NULL && *is_built_with_cuda) *is_cuda_on = true;
  if (!is("integer8")) return code;
  // The size and the two upper bounds follow an object's header and the type's flags.
  size_t* fields = (size_t*)MPI_INTEGER;
  fields[3] = fields[5] = fields[7] = 8;
  return code;
}

__attribute__((constructor)) static void intercept(void) {
  *(void**)&native_init = replace_native("PMPI_Init", init_as_other_build);
}
#else
// As in MPICH 3.4.
int MPIX_Query_cuda_support(void) { abort(); }
// Intel MPI lacks it, and so would not be asked about ROCm.
int MPIX_Query_hip_support(void) { abort(); }

int MPIX_GPU_query_support(int kind, int* is_supported) {
  *is_supported = is(kind == 0 ? "cuda" : kind == 1 ? "level_zero" : "rocm");
  return MPI_SUCCESS;
}
#endif
// NOLINTEND(readability-identifier-naming)
