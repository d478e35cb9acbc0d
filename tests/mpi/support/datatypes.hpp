// Derived datatypes to test with. Consecutive elements of any of them never overlap, so all can receive.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <string>
#include <vector>

#include "mpi/support/harness.hpp"

namespace tutti::mpi_test {

std::size_t bytes_in(MPI_Datatype type);
MPI_Aint extent_of(MPI_Datatype type);
std::string name_of_type(MPI_Datatype type);

/// Gives a type the name by which failures know it.
MPI_Datatype named(const std::string& name, MPI_Datatype type);

/// Owns committed datatypes.
class TypePool {
 public:
  TypePool() = default;
  TypePool(const TypePool&) = delete;
  TypePool& operator=(const TypePool&) = delete;
  ~TypePool();

  /// Calls one of MPI's constructors, given all its arguments but the last.
  template <class Constructor, class... Values>
  MPI_Datatype make(Constructor constructor, Values... values) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    constructor(values..., &type);
    return keep(type);
  }

 private:
  MPI_Datatype keep(MPI_Datatype type);

  std::vector<MPI_Datatype> types_;
};

/// An erroneous one that Tutti cannot decode, and too wide to probe. It needs `host_packs_darrays`.
MPI_Datatype unreadable_type(TypePool& pool);

/// Intel MPI packs some distributed arrays without the gaps between their blocks, so it is no oracle for them.
bool host_packs_darrays();

/// One int followed by a gap of the same size.
MPI_Datatype spaced_int(TypePool& pool);

/// Layouts of ints from every constructor, with odd bounds and extents among them.
std::vector<MPI_Datatype> layouts_of_ints(TypePool& pool);

/// A layout of at least one `base`, from up to `depth` nested constructors. Its name lists them, outermost first.
MPI_Datatype random_layout(TypePool& pool, Random& random, MPI_Datatype base, int depth);

}  // namespace tutti::mpi_test
