#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>

// For code outside the binding that must reach the MPI itself, which PMPI_x does not under Tutti.
namespace tutti::mpi {

/// The MPI's own function of this name, past Tutti if that is loaded. Otherwise it is looked up in `scope`.
inline void* native_function(const char* name, void* scope = RTLD_DEFAULT) {
  const auto find = reinterpret_cast<void* (*)(const char*)>(dlsym(RTLD_DEFAULT, "tutti_native_function"));
  return find != nullptr ? find(name) : dlsym(scope, name);
}

template <std::size_t length>
struct FunctionName {
  constexpr FunctionName(const char (&literal)[length]) { std::copy_n(literal, length, text); }
  char text[length]{};
};

template <class Pointer, FunctionName name>
inline const Pointer native_pointer = reinterpret_cast<Pointer>(native_function(name.text));

}  // namespace tutti::mpi

/// For a program that is linked to its MPI: TUTTI_NATIVE(Barrier) is the MPI's own MPI_Barrier, from `main` on.
#define TUTTI_NATIVE(name) (::tutti::mpi::native_pointer<decltype(&PMPI_##name), "PMPI_" #name>)
