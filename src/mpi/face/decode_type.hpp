#pragma once

#include "check/signature.hpp"
#include "kernels/layout.hpp"
#include "mpi/face/private_comm.hpp"
#include "mpi/face/type_walk.hpp"

namespace tutti::mpi {

/// Where the bytes of one element lie, from the constructors that made the type. The result of one that Tutti does not
/// know, or that hosts read differently, is probed. Throws Error.
Layout decode_type(MPI_Datatype whole, const PrivateComm& comm);

/// It matches anything if the type cannot be decoded.
check::Signature signature_of(MPI_Datatype whole);

}  // namespace tutti::mpi
