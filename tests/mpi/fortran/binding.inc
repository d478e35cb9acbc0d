! Lets one source serve the three bindings. A scope starts with USE_MPI, IMPLICIT NONE and INCLUDE_MPI, in that order.
#if defined(BINDING_mpifh)
#define USE_MPI
#define INCLUDE_MPI include 'mpif.h'
#elif defined(BINDING_mpi)
#define USE_MPI use mpi
#define INCLUDE_MPI
#else
#define USE_MPI use mpi_f08
#define INCLUDE_MPI
#endif

#ifdef BINDING_f08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
