#include "mpi/face/binder.hpp"
#include "mpi/face/requests/completion.hpp"
#include "mpi/face/requests/neighbourhood.hpp"
#include "mpi/face/requests/stand_ins.hpp"

namespace tutti::mpi {
namespace {

/// Clang 14 finds no partial specialization for a reference to a function.
template <const auto& description>
constexpr auto as_object = description;

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
void* bind_point_to_point(Function function, Form form, void* next) {
  // Where it can, a program without `p2p` jumps straight to the host.
  const bool is_needless = runtime != nullptr && !runtime->settings.p2p && next != nullptr && form != Form::widened;
  if (next == nullptr && (form == Form::c || form == Form::widened)) {
    next = stand_in_for(function);
    if (function == Function::Comm_idup_with_info) return next;
  }
  if (next == nullptr) return nullptr;
  switch (function) {
#define TUTTI_CALL(...)
#define TUTTI_FORTRAN_CALL(...)
#define TUTTI_COLLECTIVE(...)
#define TUTTI_WITH_BUFFERS(Name, name, kind, ...)                                                       \
  case Function::Name:                                                                                  \
    return is_needless ? nullptr                                                                        \
                       : bind_counted<Function::Name, CallWrapper, as_object<calls::name>, __VA_ARGS__, \
                                      Shape{Shape::Kind::kind}>(form, next);
#define TUTTI_NEIGHBOURHOOD_CALL(Name, name, ...) TUTTI_WITH_BUFFERS(Name, name, neighbourhood, prototypes::name)
#define TUTTI_MESSAGE_CALL(Name, name, ...) TUTTI_WITH_BUFFERS(Name, name, message, MessagePrototypes<calls::name>)
#define TUTTI_WITHOUT_BUFFERS(Name, name, Wrapper) \
  bind<Function::Name, Wrapper<Function::Name, as_object<calls::name>, PrototypeOf<calls::name>>, false>(form, next)
#define TUTTI_PROBE_CALL(Name, name, ...) \
  case Function::Name:                    \
    return is_needless ? nullptr : TUTTI_WITHOUT_BUFFERS(Name, name, CallWrapper);
#define TUTTI_REQUEST_CALL(Name, name, ...) \
  case Function::Name:                      \
    return TUTTI_WITHOUT_BUFFERS(Name, name, RequestWrapper);
#define TUTTI_WATCHED_CALL(...)
#include "mpi/calls.def"
    default:
      return nullptr;
  }
}
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace tutti::mpi
