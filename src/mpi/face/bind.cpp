// The face's exported functions, which give the preloaded library the wrapper for each symbol in the table.

#include <unwind.h>

#include "mpi/face/binder.hpp"
#include "mpi/face/check/observer.hpp"
#include "mpi/face/collectives.hpp"
#include "mpi/face/gpu/hooks.hpp"
#include "mpi/face/profile/hooks.hpp"

using namespace tutti::mpi;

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
using win_test = WinTestWrapper;
using barrier = CollectiveWrapper<Function::Barrier, calls::barrier, decltype(PMPI_Barrier)>;
using ibarrier = CallWrapper<Function::Ibarrier, calls::barrier, int(MPI_Comm, MPI_Request*)>;
using barrier_init = CallWrapper<Function::Barrier_init, calls::barrier, int(MPI_Comm, MPI_Info, MPI_Request*)>;
}  // namespace plain

constexpr Shape::Kind kind_of(tutti::Collective collective) {
  using enum tutti::Collective;
  if (collective == gather || collective == gatherv) return Shape::Kind::gather;
  if (collective == scatter || collective == scatterv) return Shape::Kind::scatter;
  return collective == reduce_scatter ? Shape::Kind::reduce_scatter : Shape::Kind::everywhere;
}

/// Null for any other function, and where all communicators descend from the world.
template <Function function>
void* bind_constructor(Form form, void* next) {
  constexpr Rule rule = rules[static_cast<std::size_t>(function)];
  if constexpr ((rule.role == Rule::Role::constructor && !rule.is_nonblocking) ||
                rule.role == Rule::Role::group_constructor) {
    if (host.has_sessions) return bind<function, ConstructorWrapper<function>, false>(form, next);
  }
  return nullptr;
}

}  // namespace

[[gnu::visibility("default")]] bool tutti_attach(void* library) {
  // An error handler of the program's may throw through an observer, whose clean-up then runs on this library's own
  // copy of the unwinder. That aborts unless it has walked a stack before.
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  return attach_host(library);
}

[[gnu::visibility("default")]] Observer tutti_observer() {
  if (devices != nullptr) return device_call;
  // A function that a program with sessions calls before MPI_Init may have to be observed later.
  if (profiler != nullptr || !has_started()) return profile_call;
  return is_checking() ? check_call : nullptr;
}

[[gnu::visibility("default")]] void* tutti_bind(Function function, Form form, void* next) {
  if (void* wrapper = bind_point_to_point(function, form, next); wrapper != nullptr || next == nullptr) return wrapper;
  switch (function) {
#define TUTTI_CALL(Name, name, ...) \
  case Function::Name:              \
    return bind<Function::Name, plain::name, Function::Name == Function::Free_mem>(form, next);
#define TUTTI_FORTRAN_CALL TUTTI_CALL
#define TUTTI_FORM(Name, name, Wrapper, after_comm, ...)                   \
  case Function::Name:                                                     \
    return bind_counted<Function::Name, Wrapper, calls::name, __VA_ARGS__, \
                        Shape{kind_of(tutti::Collective::name), after_comm}>(form, next);
#define TUTTI_BLOCKING(Name) Counted<decltype(PMPI_##Name), decltype(PMPI_##Name##_c)>
#define TUTTI_COLLECTIVE(Name, name, ...)                                      \
  TUTTI_FORM(Name, name, CollectiveWrapper, 0, TUTTI_BLOCKING(Name))           \
  TUTTI_FORM(I##name, name, CallWrapper, 1, Nonblocking<TUTTI_BLOCKING(Name)>) \
  TUTTI_FORM(Name##_init, name, CallWrapper, 2, Persistent<TUTTI_BLOCKING(Name)>)
#define TUTTI_NEIGHBOURHOOD_CALL(...)
#define TUTTI_MESSAGE_CALL(...)
#define TUTTI_PROBE_CALL(...)
#define TUTTI_REQUEST_CALL(...)
#define TUTTI_WATCHED_CALL(Name, ...) \
  case Function::Name:                \
    return bind_constructor<Function::Name>(form, next);
#define TUTTI_PASSED_CALL(...)
#include "mpi/calls.def"
    default:
      return nullptr;
  }
}
