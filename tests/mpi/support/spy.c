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

#define UNWRAP(...) __VA_ARGS__
#if MPI_VERSION >= 4
#define SPY_PERSISTENT(name, parameters, arguments) \
  SPY(name, (UNWRAP parameters, MPI_Info info, MPI_Request * request), (UNWRAP arguments, info, request))
#else
#define SPY_PERSISTENT(...)
#endif
#define SPY_FORMS(Name, name, suffix, parameters, arguments)                                        \
  SPY(MPI_##Name##suffix, parameters, arguments)                                                    \
  SPY(MPI_I##name##suffix, (UNWRAP parameters, MPI_Request * request), (UNWRAP arguments, request)) \
  SPY_PERSISTENT(MPI_##Name##_init##suffix, parameters, arguments)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SPY_REDUCTION(Name, name, suffix, Count)                                                          \
  SPY_FORMS(Name, name, suffix, (const void* s, void* r, Count n, MPI_Datatype t, MPI_Op op, MPI_Comm c), \
            (s, r, n, t, op, c))

#define SPY_ROOTED(Name, name, suffix, Count)                                                                     \
  SPY_FORMS(Name, name, suffix,                                                                                   \
            (const void* s, Count sn, MPI_Datatype st, void* r, Count rn, MPI_Datatype rt, int root, MPI_Comm c), \
            (s, sn, st, r, rn, rt, root, c))

#define SPY_ROOTLESS(Name, name, suffix, Count)                                                         \
  SPY_FORMS(Name, name, suffix,                                                                         \
            (const void* s, Count sn, MPI_Datatype st, void* r, Count rn, MPI_Datatype rt, MPI_Comm c), \
            (s, sn, st, r, rn, rt, c))

#define SPY_ALL(suffix, Count, Offset)                                                                              \
  SPY_FORMS(Bcast, bcast, suffix, (void* b, Count n, MPI_Datatype t, int root, MPI_Comm c), (b, n, t, root, c))     \
  SPY_FORMS(Reduce, reduce, suffix,                                                                                 \
            (const void* s, void* r, Count n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm c),                     \
            (s, r, n, t, op, root, c))                                                                              \
  SPY_REDUCTION(Allreduce, allreduce, suffix, Count)                                                                \
  SPY_REDUCTION(Reduce_scatter, reduce_scatter, suffix, const Count*)                                               \
  SPY_REDUCTION(Reduce_scatter_block, reduce_scatter_block, suffix, Count)                                          \
  SPY_REDUCTION(Scan, scan, suffix, Count)                                                                          \
  SPY_REDUCTION(Exscan, exscan, suffix, Count)                                                                      \
  SPY_ROOTED(Gather, gather, suffix, Count)                                                                         \
  SPY_ROOTED(Scatter, scatter, suffix, Count)                                                                       \
  SPY_ROOTLESS(Allgather, allgather, suffix, Count)                                                                 \
  SPY_ROOTLESS(Alltoall, alltoall, suffix, Count)                                                                   \
  SPY_FORMS(Gatherv, gatherv, suffix,                                                                               \
            (const void* s, Count sn, MPI_Datatype st, void* r, const Count* rn, const Offset* rd, MPI_Datatype rt, \
             int root, MPI_Comm c),                                                                                 \
            (s, sn, st, r, rn, rd, rt, root, c))                                                                    \
  SPY_FORMS(Scatterv, scatterv, suffix,                                                                             \
            (const void* s, const Count* sn, const Offset* sd, MPI_Datatype st, void* r, Count rn, MPI_Datatype rt, \
             int root, MPI_Comm c),                                                                                 \
            (s, sn, sd, st, r, rn, rt, root, c))                                                                    \
  SPY_FORMS(Allgatherv, allgatherv, suffix,                                                                         \
            (const void* s, Count sn, MPI_Datatype st, void* r, const Count* rn, const Offset* rd, MPI_Datatype rt, \
             MPI_Comm c),                                                                                           \
            (s, sn, st, r, rn, rd, rt, c))                                                                          \
  SPY_FORMS(Alltoallv, alltoallv, suffix,                                                                           \
            (const void* s, const Count* sn, const Offset* sd, MPI_Datatype st, void* r, const Count* rn,           \
             const Offset* rd, MPI_Datatype rt, MPI_Comm c),                                                        \
            (s, sn, sd, st, r, rn, rd, rt, c))                                                                      \
  SPY_FORMS(Alltoallw, alltoallw, suffix,                                                                           \
            (const void* s, const Count* sn, const Offset* sd, const MPI_Datatype* st, void* r, const Count* rn,    \
             const Offset* rd, const MPI_Datatype* rt, MPI_Comm c),                                                 \
            (s, sn, sd, st, r, rn, rd, rt, c))
// NOLINTEND(bugprone-macro-parentheses)

SPY_FORMS(Barrier, barrier, , (MPI_Comm c), (c))
SPY(MPI_Neighbor_alltoall, (const void* s, int sn, MPI_Datatype st, void* r, int rn, MPI_Datatype rt, MPI_Comm c),
    (s, sn, st, r, rn, rt, c))
SPY_ALL(, int, int)
#if MPI_VERSION >= 4
SPY_ALL(_c, MPI_Count, MPI_Aint)
#endif
