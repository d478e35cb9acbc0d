#pragma once

/// Declares the collectives that take buffers, for an mpi.h that lacks them. Only their types are used.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define TUTTI_COLLECTIVES(c, Count, Offset)                                                                         \
  int PMPI_Bcast##c(void*, Count, MPI_Datatype, int, MPI_Comm);                                                     \
  int PMPI_Reduce##c(const void*, void*, Count, MPI_Datatype, MPI_Op, int, MPI_Comm);                               \
  int PMPI_Allreduce##c(const void*, void*, Count, MPI_Datatype, MPI_Op, MPI_Comm);                                 \
  int PMPI_Gather##c(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, int, MPI_Comm);                  \
  int PMPI_Gatherv##c(const void*, Count, MPI_Datatype, void*, const Count*, const Offset*, MPI_Datatype, int,      \
                      MPI_Comm);                                                                                    \
  int PMPI_Scatterv##c(const void*, const Count*, const Offset*, MPI_Datatype, void*, Count, MPI_Datatype, int,     \
                       MPI_Comm);                                                                                   \
  int PMPI_Allgather##c(const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, MPI_Comm);                    \
  int PMPI_Allgatherv##c(const void*, Count, MPI_Datatype, void*, const Count*, const Offset*, MPI_Datatype,        \
                         MPI_Comm);                                                                                 \
  int PMPI_Alltoallv##c(const void*, const Count*, const Offset*, MPI_Datatype, void*, const Count*, const Offset*, \
                        MPI_Datatype, MPI_Comm);                                                                    \
  int PMPI_Alltoallw##c(const void*, const Count*, const Offset*, const MPI_Datatype*, void*, const Count*,         \
                        const Offset*, const MPI_Datatype*, MPI_Comm);                                              \
  int PMPI_Reduce_scatter##c(const void*, void*, const Count*, MPI_Datatype, MPI_Op, MPI_Comm);                     \
  decltype(PMPI_Gather##c) PMPI_Scatter##c;                                                                         \
  decltype(PMPI_Allgather##c) PMPI_Alltoall##c;                                                                     \
  decltype(PMPI_Allreduce##c) PMPI_Reduce_scatter_block##c, PMPI_Scan##c, PMPI_Exscan##c;
// NOLINTEND(bugprone-macro-parentheses)
