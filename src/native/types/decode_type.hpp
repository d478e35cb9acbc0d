#pragma once

#include "check/signature.hpp"
#include "kernels/layout.hpp"
#include "native/private_comm.hpp"
#include "native/types/type_walk.hpp"

namespace tutti::mpi {

/// Where the bytes of one element lie, from the constructors that made the type. The result of one that Tutti does not
/// know, or that MPIs read differently, is probed. Throws Error.
Layout decode_type(TypeHandle whole, const PrivateComm& comm);

/// It matches anything if the type cannot be decoded.
check::Signature signature_of(TypeHandle whole);

}  // namespace tutti::mpi
