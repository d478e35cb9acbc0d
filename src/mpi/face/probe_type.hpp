#pragma once

#include "kernels/layout.hpp"
#include "mpi/face/private_comm.hpp"
#include "mpi/face/type_walk.hpp"

namespace tutti::mpi {

/// Where the bytes of one element lie, found by having the host pack memory that holds its own addresses. It serves any
/// type that the host can pack, at a cost in proportion to the type's extent. Throws Error.
Layout probe_type(MPI_Datatype type, const TypeMeasures& measures, const PrivateComm& comm);

}  // namespace tutti::mpi
