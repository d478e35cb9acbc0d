#pragma once

#include "mpi/binding.hpp"

namespace tutti::mpi {

/// Where calls of the symbol `name` go: to the wrapper in the face for the program's MPI, or else to whatever would
/// have got them without Tutti.
void* resolve(const char* name, Function function, Form form);

}  // namespace tutti::mpi
