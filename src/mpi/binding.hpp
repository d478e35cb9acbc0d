#pragma once

#include <array>
#include <cstdint>
#include <tuple>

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
  fortran_descriptors,  ///< MPICH's mpi_f08 with buffers, which only shows a checked run where the call is
};

/// Every argument of these functions travels as one machine word under every MPI's ABI. Those past a call's last are 0.
using Word = std::uintptr_t;
using Words = std::array<Word, 13>;

/// Where the calls of one symbol go.
struct Target {
  Function function;
  Form form;
  void* code;
  /// If set, it gets the call in place of `code`, after all observers, and may change its arguments.
  int (*filter)(const Target& unfiltered, const Words& words) = nullptr;

  /// A function takes no notice of further arguments, and a caller none of a result that it does not expect.
  int operator()(const Words& words) const {
    if (filter != nullptr) [[unlikely]]
      return filter({function, form, code}, words);
    return std::apply([&](auto... each) { return reinterpret_cast<int (*)(decltype(each)...)>(code)(each...); }, words);
  }
};

/// Passes a call on to its target, and looks at it before and after. It returns to `site` in the program.
using Observer = int (*)(const Target& target, const Words& words, const void* site);

}  // namespace tutti::mpi

extern "C" {

/// Ties the face to `library`, the dlopen handle of the program's MPI. False if that lacks something that the face
/// needs.
bool tutti_attach(void* library);

/// The face's wrapper for one symbol, or null if it has none. The wrapper passes what it does not serve to `next`.
void* tutti_bind(tutti::mpi::Function function, tutti::mpi::Form form, void* next);

/// What is to see all calls of the symbols that are bound from now on, or null.
tutti::mpi::Observer tutti_observer();
}
