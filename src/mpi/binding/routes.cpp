// The binding's entry points, which are made from each function's signature.

#include "mpi/binding/routes.hpp"

#include "gpu/staging/devices.hpp"
#include "mpi/binding/dispatch.hpp"
#include "mpi/runtime/heap.hpp"
#include "mpi/serve/serve.hpp"
#include "native/errors.hpp"
#include "profile/observer/observer.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

template <std::size_t>
using WordAt = Word;

constexpr bool works_on_requests(Kind kind) {
  return kind == Kind::completion || kind == Kind::start || kind == Kind::request;
}

template <std::size_t symbol, class = std::make_index_sequence<symbols[symbol].arguments>>
struct EntryPoints;

template <std::size_t symbol, std::size_t... at>
struct EntryPoints<symbol, std::index_sequence<at...>> {
  static constexpr const Signature& signature = signature_of(symbols[symbol].function);

  static int to_mpi(WordAt<at>... words) {
    return reinterpret_cast<int (*)(WordAt<at>...)>(native.library.functions[symbol])(words...);
  }

  [[gnu::noinline]] static int general(WordAt<at>... words) {
    return dispatch(symbol, {words...}, {__builtin_return_address(0), __builtin_dwarf_cfa()});
  }

  /// Programs poll the MPI's requests between small pieces of work.
  static int on_requests(WordAt<at>... words) {
    return runtime->requests.is_idle() ? to_mpi(words...) : general(words...);
  }

  /// The general path, inlined and cut down to what a call on a node needs once its handles are known.
  [[gnu::flatten]] static int blocking_collective(WordAt<at>... words) {
    using enum Decision::Route;
    Call data;
    DecodedCall call(symbol, {words...}, data);
    call.communicator = runtime->communicators.find_cached(call.comm);
    if (call.communicator == nullptr) [[unlikely]]
      return general(words...);

    Decision decision;
    Result result = Result::ok;
    try {
      decision = decide_blocking<Lookup::cached>(call);
      if (decision.route == team) [[likely]] {
        result = run_on_team(call, *decision.choice);
        end_blocking(signature.collective);
      }
    } catch (const std::exception& exception) {
      result = result_of(exception);
    }
    if (result != Result::ok) [[unlikely]]
      return report(result, call.comm, symbols[symbol].function);
    if (decision.route == team || decision.route == nothing) [[likely]]
      return success;
    return decision.route == mpi && !runtime->watches_passed_calls ? to_mpi(words...) : general(words...);
  }

  static void* choose(bool is_general) {
    if constexpr (signature.kind == Kind::collective && signature.mode == Mode::blocking) {
      if (!is_general) return reinterpret_cast<void*>(blocking_collective);
    } else if constexpr (works_on_requests(signature.kind)) {
      if (!is_general) return reinterpret_cast<void*>(on_requests);
    }
    return reinterpret_cast<void*>(general);
  }
};

bool is_served(Function function) {
  const Signature& signature = signature_of(function);
  switch (signature.kind) {
    case Kind::neighbourhood:
      return runtime->settings.p2p && signature.mode == Mode::blocking;
    case Kind::message:
    case Kind::probe:
      return stand_ins != nullptr && !signature.has_send_mode;
    case Kind::memory:
      return is_heap_shared_with_program();
    case Kind::window:
      return function == Function::Win_test && !runtime->private_comm->barriers_poll();
    case Kind::finalize:
    case Kind::file:
    case Kind::other:
      return false;
    default:
      return true;
  }
}

void* entry_point(std::size_t wanted, bool is_general) {
  return [&]<std::size_t... symbol>(std::index_sequence<symbol...>) {
    static constexpr std::array all{EntryPoints<symbol>::choose...};
    return all[wanted](is_general);
  }
  (std::make_index_sequence<symbols.size()>());
}

}  // namespace

void open_routes() {
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    const Function function = symbols[symbol].function;
    const bool is_general = is_profiling() || is_checking() || (devices != nullptr && may_concern_gpus(function));
    if (signature_of(function).kind != Kind::init && (is_general || is_served(function)))
      native.library.route(symbol, entry_point(symbol, is_general));
  }
}

void close_routes() {
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    // A session may still free what the shared heap has given.
    if (symbols[symbol].function != Function::Free_mem) native.library.route(symbol, nullptr);
  }
}

}  // namespace tutti::mpi
