// Any collective, called from one description of its arguments.
#pragma once

#include <mpi.h>

#include <vector>

#include "base/collective.hpp"

namespace tutti::mpi_test {

inline constexpr bool has_large_counts = MPI_VERSION >= 4;

/// The sending or the receiving arguments. The defaults are invalid, for arguments that MPI must ignore; an empty list
/// is passed as a null pointer.
struct Side {
  void* buffer = nullptr;
  MPI_Count count = -12345;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::vector<MPI_Count> counts;
  std::vector<MPI_Aint> displacements;
  std::vector<MPI_Datatype> types;
};

/// Bcast uses only `receive`. A reduction takes its counts and type from `receive`.
struct Arguments {
  Side send;
  Side receive;
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  MPI_Comm comm = MPI_COMM_WORLD;
};

/// Returns MPI's error code. `large_count` selects the `_c` form where the host has one. With --form, this starts
/// the call in that form and waits for it.
int invoke(Collective collective, const Arguments& arguments, bool large_count = false);

/// Adjacent blocks of `count` ints each.
Side side_of_ints(Collective collective, int* buffer, int count, int blocks);

bool is_gather(Collective collective);   ///< Gather or Gatherv
bool is_scatter(Collective collective);  ///< Scatter or Scatterv
bool is_alltoall(Collective collective);

std::vector<Collective> reductions();

/// The collectives that move data unchanged.
std::vector<Collective> movements();

}  // namespace tutti::mpi_test
