#pragma once

#include <dlfcn.h>

#include <cstddef>

#include "base/loaded_object.hpp"
#include "native/interface.hpp"

// What libtutti.so tells the binding, and programs, about the MPI's library.

namespace tutti::mpi {

/// Profiling tools define PMPI_Init too, but not this.
inline constexpr const char* mark_of_mpi = "PMPI_Get_library_version";

/// The MPI that the process has loaded, even with RTLD_LOCAL. It is false if there is none.
inline LoadedObject find_mpi_library() {
  return find_loaded_object([](const LoadedObject& object) {
    return object.definition(mark_of_mpi) != nullptr && object.definition("PMPI_Init") != nullptr &&
           object.definition("PMPI_Type_get_envelope") != nullptr;
  });
}

struct NativeLibrary {
  void* handle = nullptr;  ///< from dlopen

  /// The MPI's own function for each entry of `symbols`, or null.
  void* const* functions = nullptr;

  /// Any function of the MPI's own, by its name. Null if there is none.
  void* (*find)(const char* name) = nullptr;

  /// Sends the calls of an entry of `symbols` to `code`, or straight to the MPI if that is null.
  void (*route)(std::size_t symbol, void* code) = nullptr;

  bool has_had_session = false;  ///< before MPI_Init

  InterfaceLink* interface = nullptr;
};

}  // namespace tutti::mpi

/// The binding's entry. It routes MPI_Init to itself, or returns false if the MPI lacks something that it needs.
extern "C" bool tutti_attach(const tutti::mpi::NativeLibrary* library);
