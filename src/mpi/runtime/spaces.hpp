#pragma once

#include "native/native.hpp"
#include "regions/space.hpp"

// The spaces of <tutti/regions.h>: their addresses, their nodes' memory and their windows.
namespace tutti::mpi {

/// The start of a space's addresses, which is the program's handle. It is private to each process.
struct SpaceHandle {
  regions::Space* space;
};

/// Collective. It fails on all ranks or on none.
Result create_space(CommHandle comm, std::size_t bytes_per_rank, SpaceHandle** handle);

/// Collective.
Result free_space(SpaceHandle* handle);

/// Closes the windows of those that are left, before the MPI finalizes. Their memory stays.
void close_spaces();

}  // namespace tutti::mpi
