// The binding's entry points, which are made from each function's signature.

#include "mpi/binding/routes.hpp"

#include "gpu/staging/devices.hpp"
#include "mpi/binding/entry_points.hpp"
#include "mpi/runtime/heap.hpp"
#include "mpi/runtime/node_messages.hpp"
#include "mpi/serve/constructors.hpp"
#include "mpi/serve/serve.hpp"
#include "native/errors.hpp"
#include "profile/observer/observer.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

constexpr bool works_on_requests(Kind kind) {
  return kind == Kind::completion || kind == Kind::start || kind == Kind::request;
}

template <std::size_t symbol, class = std::make_index_sequence<symbols[symbol].arguments>>
struct EntryPoints;

template <std::size_t symbol, std::size_t... at>
struct EntryPoints<symbol, std::index_sequence<at...>> : PlainEntryPoints<symbol> {
  using PlainEntryPoints<symbol>::general;
  using PlainEntryPoints<symbol>::to_mpi;
  static constexpr const Signature& signature = signature_of(symbols[symbol].function);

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
    // True if the MPI's collective was timed faster than Tutti's at this size, so that the call goes straight to it.
    bool mpi_has_won = false;
    try {
      decision = decide_blocking<Lookup::cached>(call);
      // Where there is a GPU driver, a call that may have device buffers takes the general path.
      if (host_pages != nullptr) [[unlikely]] {
        if (decision.route != team || call.communicator->starts_on_mpi || may_be_on_gpu(call)) decision = {undecided};
      }
      if (Race* race = decision.race) {
        if (race->is_on() || race->is_won()) [[unlikely]] {
          mpi_has_won = !race->is_on() && !runtime->watches_passed_calls && !runtime->progress.has_orphans() &&
                        !runtime->settings.gpus.is_mpi_aware && try_describe_as_bytes(call);
          decision.route = undecided;
        }
        if (decision.route == team || mpi_has_won) race->count();
      }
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
    if (mpi_has_won) return to_mpi(call.words[at]...);
    return decision.route == mpi && !runtime->watches_passed_calls ? to_mpi(words...) : general(words...);
  }

  static int on_datatype(Handles<TypeHandle> type) {
    if (symbols[symbol].function == Function::Type_free) {
      if (type) runtime->datatypes.note_free(type[0]);
      return native.Type_free(type);
    }
    const int code = native.Type_commit(type);
    if (code == success && type && type[0] != abi.null_type) runtime->datatypes.note_commit(type[0]);
    return code;
  }

  static void* choose(bool is_general) {
    // They neither communicate nor block, so no observer needs them.
    if constexpr (signature.kind == Kind::datatype) {
      return runtime->datatypes.follows_commits() ? reinterpret_cast<void*>(on_datatype) : nullptr;
    } else if constexpr (signature.kind == Kind::collective && signature.mode == Mode::blocking) {
      if (!is_general) return reinterpret_cast<void*>(blocking_collective);
    } else if constexpr (works_on_requests(signature.kind)) {
      if (!is_general) return reinterpret_cast<void*>(on_requests);
    }
    return reinterpret_cast<void*>(general);
  }
};

/// Whether GPU buffers, of this rank or another, keep calls of this function from their fast path.
bool is_general_for_gpus(Function function) {
  if (devices != nullptr) return devices->is_in_use && may_concern_gpus(function);
  return runtime->settings.gpus.is_mpi_aware && signature_of(function).kind == Kind::collective;
}

bool is_served(Function function) {
  const Signature& signature = signature_of(function);
  switch (signature.kind) {
    case Kind::message:
    case Kind::probe:
      return node_messages != nullptr || runtime->settings.gpus.needs_staging || stand_ins != nullptr ||
             runtime->settings.summary;
    case Kind::buffer:
      return node_messages != nullptr;
    case Kind::memory:
      return is_heap_shared_with_program();
    case Kind::window:
      return function == Function::Win_test && !runtime->private_comm->barriers_poll();
    case Kind::finalize:
      return false;
    case Kind::file:
    case Kind::other:
      return runtime->message_comms && concerns_message_comms(function);
    default:
      return true;
  }
}

void* entry_point(std::size_t wanted, bool is_general) {
  return [&]<std::size_t... symbol>(std::index_sequence<symbol...>) {
    static constexpr std::array<void* (*)(bool), symbols.size()> all{EntryPoints<symbol>::choose...};
    return all[wanted](is_general);
  }
  (std::make_index_sequence<symbols.size()>());
}

}  // namespace

void open_routes() {
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    const Function function = symbols[symbol].function;
    const bool sees_every_call = is_profiling() || is_general_for_gpus(function);
    const bool is_general = sees_every_call || is_checking();
    if (signature_of(function).kind != Kind::init && (is_general || is_served(function))) {
      const auto find = is_checking() ? checked_message_entry_point : message_entry_point;
      void* for_messages = !sees_every_call && node_messages != nullptr ? find(symbol) : nullptr;
      native.library.route(symbol, for_messages != nullptr ? for_messages : entry_point(symbol, is_general));
    }
  }
}

void close_routes() {
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    // A session may still free what the shared heap has given.
    if (symbols[symbol].function != Function::Free_mem) native.library.route(symbol, nullptr);
  }
}

}  // namespace tutti::mpi
