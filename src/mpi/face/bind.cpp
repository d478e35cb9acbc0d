// The face's two exported functions, which give the preloaded library the wrapper for each symbol in the table.

#include "mpi/face/collectives.hpp"
#include "mpi/face/widened.hpp"

namespace tutti::mpi {
namespace {

// The calls without a large-count form.
namespace plain {
using init = InitWrapper<Function::Init, decltype(PMPI_Init), void*>;
using init_thread = InitWrapper<Function::Init_thread, decltype(PMPI_Init_thread), void*, void*, void*>;
using comm_dup = DivisionWrapper<Function::Comm_dup>;
using comm_split = DivisionWrapper<Function::Comm_split, int, int>;
using comm_free = FreeWrapper<Function::Comm_free>;
using comm_disconnect = FreeWrapper<Function::Comm_disconnect>;
using alloc_mem = AllocMemWrapper<Function::Alloc_mem>;
using alloc_mem_cptr = AllocMemWrapper<Function::Alloc_mem_cptr>;
using free_mem = FreeMemWrapper;
using barrier = CollectiveWrapper<Function::Barrier, calls::barrier, decltype(PMPI_Barrier)>;
}  // namespace plain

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

}  // namespace
}  // namespace tutti::mpi

using namespace tutti::mpi;

#define BIND_WIDENED(Name, name) \
  bind_form<Function::Name, WidenedWrapper<Function::Name, calls::name, decltype(PMPI_##Name##_c)>, Form::widened>(next)
// A face that was built without the large-count calls refuses a host that has them.
#if MPI_VERSION >= 4
#define BIND_LARGE_COUNT(Name, name)                                                                   \
  bind_form<Function::Name, CollectiveWrapper<Function::Name, calls::name, decltype(PMPI_##Name##_c)>, \
            Form::large_count>(next)
#else
#define BIND_LARGE_COUNT(Name, name) nullptr
#endif

[[gnu::visibility("default")]] bool tutti_attach(void* library) { return attach_host(library); }

[[gnu::visibility("default")]] void* tutti_bind(Function function, Form form, void* next) {
  switch (function) {
#define TUTTI_CALL(Name, name, ...) \
  case Function::Name:              \
    return bind<Function::Name, plain::name, Function::Name == Function::Free_mem>(form, next);
#define TUTTI_FORTRAN_CALL TUTTI_CALL
#define TUTTI_COUNTED_CALL(Name, name, ...)                                                                        \
  case Function::Name:                                                                                             \
    if (form == Form::large_count) return BIND_LARGE_COUNT(Name, name);                                            \
    if (form == Form::widened) return BIND_WIDENED(Name, name);                                                    \
    return bind<Function::Name, CollectiveWrapper<Function::Name, calls::name, decltype(PMPI_##Name)>, true>(form, \
                                                                                                             next);
#include "mpi/calls.def"
  }
  return nullptr;
}
