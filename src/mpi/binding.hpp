#pragma once

#include <cstdint>

// What the preloaded library and a face know of each other.

namespace tutti::mpi {

enum class Function : std::uint8_t {
#define TUTTI_CALL(Name, ...) Name,
#define TUTTI_COUNTED_CALL(Name, ...) Name,
#define TUTTI_FORTRAN_CALL(Name, ...) Name,
#include "mpi/calls.def"
};

/// The spellings of one function. Fortran compilers differ in case and underscores.
enum class Form : std::uint8_t {
  c,
  large_count,
  widened,  ///< the large-count symbol on a host that has none, so that `next` is the plain function
  fortran_0,
  fortran_1,
  fortran_2,
  fortran_upper,
  fortran_2008,
};

}  // namespace tutti::mpi

extern "C" {

/// Ties the face to `library`, the dlopen handle of the program's MPI. False if that lacks something that the face
/// needs.
bool tutti_attach(void* library);

/// The face's wrapper for one symbol, or null if it has none. The wrapper passes what it does not serve to `next`.
void* tutti_bind(tutti::mpi::Function function, tutti::mpi::Form form, void* next);
}
