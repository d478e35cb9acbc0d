#pragma once

#include "kernels/layout.hpp"
#include "native/private_comm.hpp"
#include "native/types/type_walk.hpp"

namespace tutti::mpi {

/// Where the bytes of one element lie, found by having the MPI pack memory that holds its own addresses. It serves any
/// type that the MPI can pack, at a cost in proportion to the type's extent. Throws Error.
Layout probe_type(TypeHandle type, const TypeMeasures& measures, const PrivateComm& comm);

}  // namespace tutti::mpi
