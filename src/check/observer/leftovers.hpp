#pragma once

#include "check/observer/state.hpp"

namespace tutti::mpi {

/// Compares what the ranks have sent and received, once all have come to MPI_Finalize. Only rank 0 gets the notices.
/// Collective over the world.
check::Notices find_leftovers(CheckState& state);

}  // namespace tutti::mpi
