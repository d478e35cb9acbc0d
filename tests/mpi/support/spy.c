#include "spy.h"

#include <mpi.h>
#include <stdatomic.h>

static atomic_long host_calls;

long spy_take_host_calls(void) { return atomic_exchange(&host_calls, 0); }

#define SPY(name, parameters, arguments) \
  int name parameters {                  \
    atomic_fetch_add(&host_calls, 1);    \
    return P##name arguments;            \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SPY_REDUCTION(name, Count) \
  SPY(name, (const void* s, void* r, Count n, MPI_Datatype t, MPI_Op op, MPI_Comm c), (s, r, n, t, op, c))

#define SPY_ROOTED(name, Count)                                                                                   \
  SPY(name, (const void* s, Count sn, MPI_Datatype st, void* r, Count rn, MPI_Datatype rt, int root, MPI_Comm c), \
      (s, sn, st, r, rn, rt, root, c))

#define SPY_ROOTLESS(name, Count)                                                                       \
  SPY(name, (const void* s, Count sn, MPI_Datatype st, void* r, Count rn, MPI_Datatype rt, MPI_Comm c), \
      (s, sn, st, r, rn, rt, c))

#define SPY_ALL(suffix, Count, Offset)                                                                                \
  SPY(MPI_Bcast##suffix, (void* b, Count n, MPI_Datatype t, int root, MPI_Comm c), (b, n, t, root, c))                \
  SPY(MPI_Reduce##suffix, (const void* s, void* r, Count n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm c),         \
      (s, r, n, t, op, root, c))                                                                                      \
  SPY_REDUCTION(MPI_Allreduce##suffix, Count)                                                                         \
  SPY_REDUCTION(MPI_Reduce_scatter##suffix, const Count*)                                                             \
  SPY_REDUCTION(MPI_Reduce_scatter_block##suffix, Count)                                                              \
  SPY_REDUCTION(MPI_Scan##suffix, Count)                                                                              \
  SPY_REDUCTION(MPI_Exscan##suffix, Count)                                                                            \
  SPY_ROOTED(MPI_Gather##suffix, Count)                                                                               \
  SPY_ROOTED(MPI_Scatter##suffix, Count)                                                                              \
  SPY_ROOTLESS(MPI_Allgather##suffix, Count)                                                                          \
  SPY_ROOTLESS(MPI_Alltoall##suffix, Count)                                                                           \
  SPY(MPI_Gatherv##suffix,                                                                                            \
      (const void* s, Count sn, MPI_Datatype st, void* r, const Count* rn, const Offset* rd, MPI_Datatype rt,         \
       int root, MPI_Comm c),                                                                                         \
      (s, sn, st, r, rn, rd, rt, root, c))                                                                            \
  SPY(MPI_Scatterv##suffix,                                                                                           \
      (const void* s, const Count* sn, const Offset* sd, MPI_Datatype st, void* r, Count rn, MPI_Datatype rt,         \
       int root, MPI_Comm c),                                                                                         \
      (s, sn, sd, st, r, rn, rt, root, c))                                                                            \
  SPY(MPI_Allgatherv##suffix,                                                                                         \
      (const void* s, Count sn, MPI_Datatype st, void* r, const Count* rn, const Offset* rd, MPI_Datatype rt,         \
       MPI_Comm c),                                                                                                   \
      (s, sn, st, r, rn, rd, rt, c))                                                                                  \
  SPY(MPI_Alltoallv##suffix,                                                                                          \
      (const void* s, const Count* sn, const Offset* sd, MPI_Datatype st, void* r, const Count* rn, const Offset* rd, \
       MPI_Datatype rt, MPI_Comm c),                                                                                  \
      (s, sn, sd, st, r, rn, rd, rt, c))                                                                              \
  SPY(MPI_Alltoallw##suffix,                                                                                          \
      (const void* s, const Count* sn, const Offset* sd, const MPI_Datatype* st, void* r, const Count* rn,            \
       const Offset* rd, const MPI_Datatype* rt, MPI_Comm c),                                                         \
      (s, sn, sd, st, r, rn, rd, rt, c))
// NOLINTEND(bugprone-macro-parentheses)

SPY(MPI_Barrier, (MPI_Comm c), (c))
SPY_ALL(, int, int)
#if MPI_VERSION >= 4
SPY_ALL(_c, MPI_Count, MPI_Aint)
#endif
