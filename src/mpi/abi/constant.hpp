#pragma once

#include <mpi.h>

#include <type_traits>

#include "native/native.hpp"

#ifdef OPEN_MPI
// Open MPI's predefined handles are addresses of variables, which the binding is not linked to.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) (static_cast<type>(::tutti::mpi::native_variable(#global)))
#endif

namespace tutti::mpi {

/// A handle from mpi.h, which turns into the Handle that is asked for.
class Constant {
 public:
  Constant(const void* pointer) : word_(reinterpret_cast<Word>(pointer)) {}
  Constant(int number) : word_(static_cast<std::uint32_t>(number)) {}

  template <class Kind>
  operator Handle<Kind>() const {
    return {word_};
  }

 private:
  Word word_;
};

template <class H>
std::vector<H> handles_of(std::initializer_list<Constant> constants) {
  return {constants.begin(), constants.end()};
}

}  // namespace tutti::mpi
