#pragma once

#include "native/library.hpp"

namespace tutti::mpi {

/// The MPI whose symbols point to Tutti.
const LoadedObject& linked_mpi();

/// What the binding needs of that MPI. Its `handle` is not set.
NativeLibrary native_library();

}  // namespace tutti::mpi
