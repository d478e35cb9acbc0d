#include "mpi/face/binder.hpp"
#include "mpi/face/requests/completion.hpp"
#include "mpi/face/requests/neighbourhood.hpp"
#include "mpi/face/requests/stand_ins.hpp"

namespace tutti::mpi {
namespace {

/// Clang 14 finds no partial specialization for a reference to a function.
template <const auto& description>
constexpr auto as_object = description;

constexpr auto always_declined = [](auto...) { return declined; };

/// The large-count form of a call that is always the host's, on a host that has none.
template <Function function, class Blocking, Mode mode>
void* bind_passed(void* next) {
  constexpr bool is_message = std::is_same_v<Blocking, prototypes::send>;
  using Prototypes = std::conditional_t<
      mode == Mode::blocking, Blocking,
      std::conditional_t<mode == Mode::nonblocking || is_message, Nonblocking<Blocking>, Persistent<Blocking>>>;
  constexpr Shape shape = is_message ? Shape{} : Shape{Shape::Kind::neighbourhood, mode == Mode::persistent ? 2 : 1};
  using Wrapper =
      WidenedWrapper<function, always_declined, shape, typename Prototypes::Plain, typename Prototypes::Large>;
  return bind_form<function, Wrapper, Form::widened>(next);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
void* bind_point_to_point(Function function, Form form, void* next) {
  // Where it can, a program without `p2p` or `compress` jumps straight to the host.
  const bool is_needless =
      runtime != nullptr && !runtime->settings.has_envelopes() && next != nullptr && form != Form::widened;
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
#define TUTTI_PASSED_CALL(Name, name, NAME, words, like, mode) \
  case Function::Name:                                         \
    return form == Form::widened ? bind_passed<Function::Name, prototypes::like, Mode::mode>(next) : nullptr;
#include "mpi/calls.def"
    default:
      return nullptr;
  }
}
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace tutti::mpi
