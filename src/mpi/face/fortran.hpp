#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>
#include <vector>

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
inline MPI_Comm comm_from_fortran(MPI_Fint) { std::abort(); }
inline MPI_Datatype type_from_fortran(MPI_Fint) { std::abort(); }
inline MPI_Op op_from_fortran(MPI_Fint) { std::abort(); }
inline MPI_Info info_from_fortran(MPI_Fint) { std::abort(); }
#else
inline MPI_Comm comm_from_fortran(MPI_Fint handle) { return handle; }
inline MPI_Datatype type_from_fortran(MPI_Fint handle) { return handle; }
inline MPI_Op op_from_fortran(MPI_Fint handle) { return handle; }
inline MPI_Info info_from_fortran(MPI_Fint handle) { return handle; }
#endif

/// The buffer, or the C constant for which this address stands in Open MPI's Fortran bindings.
void* buffer_from_fortran(void* address);

/// The same for a status, or an array of them. Fortran's is laid out like C's.
MPI_Status* status_from_fortran(void* address);

/// Turns a flag that has been set as in C into a LOGICAL of the compiler that built the MPI's bindings.
void flag_to_fortran(void* flag);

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
  } else if constexpr (std::is_same_v<Parameter, const int*> || std::is_same_v<Parameter, int*> ||
                       std::is_same_v<Parameter, const MPI_Aint*>) {
    return static_cast<Parameter>(argument);
  } else if constexpr (std::is_same_v<Parameter, MPI_Status*>) {
    return status_from_fortran(argument);
  } else if constexpr (std::is_same_v<Parameter, MPI_Info>) {
    return info_from_fortran(*integers);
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

/// One argument, for as long as the call lasts. `length` is that of an array of handles.
template <class Parameter>
struct FortranArgument {
  FortranArgument(void* reference, int /*length*/) : argument(reference) {}
  auto get() const { return from_fortran<Parameter>(argument); }

  void* argument;
};

#ifdef OPEN_MPI
/// Handles that the call may change. They are written back as it ends.
template <class Handle, auto to_c, auto to_fortran>
class FortranHandles {
 public:
  FortranHandles(void* reference, int length)
      : integers_(static_cast<MPI_Fint*>(reference)), length_(std::max(length, 0)) {
    if (2 * length_ > few_.size()) many_.resize(2 * length_);
    for (std::size_t i = 0; i < length_; ++i) get()[i] = get()[length_ + i] = (host.*to_c)(integers_[i]);
  }
  FortranHandles(const FortranHandles&) = delete;
  FortranHandles& operator=(const FortranHandles&) = delete;
  ~FortranHandles() {
    for (std::size_t i = 0; i < length_; ++i) {
      if (get()[i] != get()[length_ + i]) integers_[i] = (host.*to_fortran)(get()[i]);
    }
  }

  /// They are followed by what they were at first.
  Handle* get() { return many_.empty() ? few_.data() : many_.data(); }

 private:
  MPI_Fint* integers_;
  std::size_t length_;
  std::array<Handle, 32> few_;
  std::vector<Handle> many_;
};

template <>
struct FortranArgument<MPI_Request*> : FortranHandles<MPI_Request, &Host::Request_f2c, &Host::Request_c2f> {
  using FortranHandles::FortranHandles;
};

template <>
struct FortranArgument<MPI_Message*> : FortranHandles<MPI_Message, &Host::Message_f2c, &Host::Message_c2f> {
  using FortranHandles::FortranHandles;
};

template <>
struct FortranArgument<MPI_Request> : FortranArgument<MPI_Request*> {
  using FortranArgument<MPI_Request*>::FortranArgument;
  MPI_Request get() { return *FortranHandles::get(); }
};
#endif

}  // namespace tutti::mpi
