// A tool on the profiling interface. It prints the calls that it sees. With DEFINES_PMPI it takes both names of each
// function and calls the next definition, as Darshan does.

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define SAW(name) (printf("the tool saw %s\n", name), fflush(stdout))

#ifdef DEFINES_PMPI
#define SEE(name, parameters, arguments)                              \
  int P##name parameters {                                            \
    SAW(#name);                                                       \
    return ((__typeof__(name)*)dlsym(RTLD_NEXT, "P" #name))arguments; \
  }                                                                   \
  int name parameters __attribute__((alias("P" #name)));
#else
#define SEE(name, parameters, arguments) \
  int name parameters {                  \
    SAW(#name);                          \
    return P##name arguments;            \
  }
#endif

// NOLINTBEGIN(bugprone-macro-parentheses)
SEE(MPI_Init, (int* argc, char*** argv), (argc, argv))
SEE(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* copy), (comm, copy))
SEE(MPI_Comm_free, (MPI_Comm * comm), (comm))
SEE(MPI_Barrier, (MPI_Comm comm), (comm))
SEE(MPI_Ibarrier, (MPI_Comm comm, MPI_Request* request), (comm, request))
SEE(MPI_Allreduce, (const void* s, void* r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c), (s, r, n, t, op, c))
SEE(MPI_Finalize, (void), ())
// NOLINTEND(bugprone-macro-parentheses)
