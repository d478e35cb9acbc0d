#pragma once

#include "check/signature.hpp"
#include "kernels/layout.hpp"
#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// The measures of one element of a datatype.
struct TypeMeasures {
  std::size_t bytes = 0;
  std::ptrdiff_t extent = 0;
  std::ptrdiff_t true_lower_bound = 0;
  std::ptrdiff_t true_extent = 0;
};

TypeMeasures measure(MPI_Datatype type);

/// How the type was made: one of MPI_COMBINER_*.
int combiner_of(MPI_Datatype type);

/// Whether types made this way are predefined, and so never freed.
bool is_predefined(int combiner);

/// Where the bytes of one element lie, from the constructors that made the type. Throws Error on one that it does not
/// know or that hosts read differently, and on very deep nesting.
Layout decode_type(MPI_Datatype type);

/// It matches anything if the type cannot be decoded.
check::Signature signature_of(MPI_Datatype type);

}  // namespace tutti::mpi
