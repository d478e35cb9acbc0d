#pragma once

#include <type_traits>

#include "mpi/face/host.hpp"

// Turns the arguments of a Fortran call, which all come by reference, into those of the C function.

namespace tutti::mpi {

#ifdef OPEN_MPI
inline MPI_Comm comm_from_fortran(MPI_Fint handle) { return host.Comm_f2c(handle); }
inline MPI_Datatype type_from_fortran(MPI_Fint handle) { return host.Type_f2c(handle); }
inline MPI_Op op_from_fortran(MPI_Fint handle) { return host.Op_f2c(handle); }
inline MPI_Info info_from_fortran(MPI_Fint handle) { return host.Info_f2c(handle); }
#elif defined(TUTTI_STANDARD_ABI)
// No Fortran wrapper is bound, so these are never used.
MPI_Comm comm_from_fortran(MPI_Fint handle);
MPI_Datatype type_from_fortran(MPI_Fint handle);
MPI_Op op_from_fortran(MPI_Fint handle);
MPI_Info info_from_fortran(MPI_Fint handle);
#else
inline MPI_Comm comm_from_fortran(MPI_Fint handle) { return handle; }
inline MPI_Datatype type_from_fortran(MPI_Fint handle) { return handle; }
inline MPI_Op op_from_fortran(MPI_Fint handle) { return handle; }
inline MPI_Info info_from_fortran(MPI_Fint handle) { return handle; }
#endif

/// The buffer, or the C constant for which this address stands in Open MPI's Fortran bindings.
void* buffer_from_fortran(void* address);

/// An array of Fortran's type handles. Entries are converted when read, since others may be garbage.
struct FortranTypes {
  const MPI_Fint* handles;

  explicit operator bool() const { return handles != nullptr; }
  MPI_Datatype operator[](int index) const { return type_from_fortran(handles[index]); }
};

/// The argument for a C parameter of type `Parameter`.
template <class Parameter>
auto from_fortran(void* argument) {
  const auto* integers = static_cast<const MPI_Fint*>(argument);
  if constexpr (std::is_same_v<Parameter, int>) {
    return *integers;
  } else if constexpr (std::is_same_v<Parameter, const int*>) {
    return integers;
  } else if constexpr (std::is_same_v<Parameter, MPI_Comm>) {
    return comm_from_fortran(*integers);
  } else if constexpr (std::is_same_v<Parameter, MPI_Datatype>) {
    return type_from_fortran(*integers);
  } else if constexpr (std::is_same_v<Parameter, MPI_Op>) {
    return op_from_fortran(*integers);
  } else if constexpr (std::is_same_v<Parameter, const MPI_Datatype*>) {
    return FortranTypes{integers};
  } else {
    static_assert(std::is_void_v<std::remove_pointer_t<Parameter>>);
    return buffer_from_fortran(argument);
  }
}

}  // namespace tutti::mpi
