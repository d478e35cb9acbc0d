#pragma once

#include "mpi/face/prototypes.hpp"
#include "mpi/face/widened.hpp"

// Picks the entry point of a wrapper for one spelling of a function, and tells it where declined calls go.

namespace tutti::mpi {

template <Function function, class Wrapper, Form form>
void* bind_form(void* next) {
  next_target<function, form> = next;
  if constexpr (form == Form::c || form == Form::large_count || form == Form::widened) {
    return reinterpret_cast<void*>(&Wrapper::template c<form>);
  } else {
    return reinterpret_cast<void*>(&Wrapper::template fortran<form>);
  }
}

/// The wrapper for `wanted`, if that is one of `forms`.
template <Function function, class Wrapper, Form... forms>
void* bind_among(Form wanted, void* next) {
  void* wrapper = nullptr;
  ((wanted == forms ? wrapper = bind_form<function, Wrapper, forms>(next) : nullptr), ...);
  return wrapper;
}

/// Open MPI's Fortran bindings all bypass the C symbols. MPICH's reach them, except in mpi_f08 calls without a buffer.
/// The standard ABI has no Fortran symbols.
template <Function function, class Wrapper, bool has_buffers>
void* bind(Form form, void* next) {
  using enum Form;
  if constexpr (is_open_mpi) {
    return bind_among<function, Wrapper, c, fortran_0, fortran_1, fortran_2, fortran_upper, fortran_2008>(form, next);
  } else if constexpr (has_buffers || is_standard_abi) {
    return bind_among<function, Wrapper, c>(form, next);
  } else {
    return bind_among<function, Wrapper, c, fortran_2008>(form, next);
  }
}

/// For a call with a large-count form. A face that was built without those refuses a host that has them.
template <Function function, template <Function, const auto&, class> class Wrapper, const auto& description,
          class Prototypes, Shape shape>
void* bind_counted(Form form, void* next) {
  using Plain = typename Prototypes::Plain;
  using Large = typename Prototypes::Large;
  if (form == Form::widened)
    return bind_form<function, WidenedWrapper<function, description, shape, Plain, Large>, Form::widened>(next);
  if constexpr (MPI_VERSION >= 4) {
    if (form == Form::large_count)
      return bind_form<function, Wrapper<function, description, Large>, Form::large_count>(next);
  }
  return bind<function, Wrapper<function, description, Plain>, true>(form, next);
}

/// `tutti_bind` for the calls on messages and requests; null for any other.
void* bind_point_to_point(Function function, Form form, void* next);

}  // namespace tutti::mpi
