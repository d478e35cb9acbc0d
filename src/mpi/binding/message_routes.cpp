// The fast paths of messages within a node. Each is the general path, inlined and cut down to what the caches hold.
#include "check/observer/state.hpp"
#include "gpu/staging/devices.hpp"
#include "mpi/binding/entry_points.hpp"
#include "mpi/serve/messages/completion.hpp"
#include "mpi/serve/messages/probes.hpp"
#include "native/errors.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

/// Whether a call that does not touch the node needs the general path all the same.
bool is_watched(const MessageRoute& route) {
  return route.comm == nullptr || stand_ins != nullptr || runtime->watches_passed_calls;
}

template <std::size_t symbol, class = std::make_index_sequence<symbols[symbol].arguments>>
struct MessageEntryPoints;

template <std::size_t symbol, std::size_t... at>
struct MessageEntryPoints<symbol, std::index_sequence<at...>> : PlainEntryPoints<symbol> {
  using PlainEntryPoints<symbol>::general;
  using PlainEntryPoints<symbol>::to_mpi;
  static constexpr const Signature& signature = signature_of(symbols[symbol].function);

  /// In a job on several nodes, this spares a call that is the MPI's the prologue of `with_peers`.
  [[gnu::flatten]] static int with_any_peers(WordAt<at>... words) {
    Call data;
    DecodedCall call(symbol, {words...}, data);
    MessageRoute route(call, runtime->message_comms->find_cached(call.comm));
    return route.touches_node() || is_watched(route) ? with_peers(words...) : to_mpi(words...);
  }

  [[gnu::flatten, gnu::noinline]] static int with_peers(WordAt<at>... words) {
    Call data;
    DecodedCall call(symbol, {words...}, data);
    MessageRoute route(call, runtime->message_comms->find_cached(call.comm));
    if (!route.touches_node()) [[unlikely]]
      return is_watched(route) ? general(words...) : to_mpi(words...);
    if (signature.kind == Kind::probe ? !route.comm->is_on_node || call.words[std::max<int>(signature.flag, 0)] == 0
                                      : !route.is_within_node()) [[unlikely]]
      return general(words...);
    call.decode_transfer<Lookup::cached>();
    if (call.mistake != Result::ok || !call.has_valid_results()) [[unlikely]]
      return general(words...);
    if (signature.kind != Kind::probe && host_pages != nullptr && may_be_on_gpu(call)) [[unlikely]]
      return general(words...);
    Result result = Result::ok;
    try {
      result = signature.kind == Kind::probe ? iprobe_within_node(call, route) : transfer_within_node(call, route);
      if (signature.request >= 0 && call.operation) return_request(call);
    } catch (const Error& error) {
      result = result_of(error);
    } catch (const std::bad_alloc& error) {
      result = result_of(error);
    }
    if (result == Result::ok) [[likely]]
      return success;
    return result == Result::declined ? general(words...) : report(result, call.comm, symbols[symbol].function);
  }

  template <int most_requests>
  [[gnu::flatten, gnu::noinline]] static int complete(WordAt<at>... words) {
    using Completion = MessageCompletion<symbol, most_requests>;
    using enum CompletionOutcome;
    typename Completion::Found found;
    auto outcome = ended;
    try {
      outcome = Completion({words...}, found).run();
      if (most_requests > 1 && outcome == ended) runtime->requests.trim_spares();
    } catch (const Error& error) {
      return report(result_of(error), abi.comm_world, symbols[symbol].function);
    } catch (const std::bad_alloc& error) {
      return report(result_of(error), abi.comm_world, symbols[symbol].function);
    }
    return outcome == ended ? success : outcome == for_mpi ? to_mpi(words...) : general(words...);
  }

  template <int most_requests>
  [[gnu::flatten, gnu::noinline]] static int test(WordAt<at>... words) {
    using Completion = MessageCompletion<symbol, most_requests>;
    typename Completion::Found found;
    return Completion({words...}, found).try_end_in_vain() ? success : complete<most_requests>(words...);
  }

  /// The checker still sees some tests in vain, since those that are due to poll the MPI take the general path.
  static int checked_test(WordAt<at>... words) { return is_in_vain(words...) ? success : general(words...); }

  [[gnu::flatten, gnu::noinline]] static bool is_in_vain(WordAt<at>... words) {
    if (check_state == nullptr || check_state->threads.may_refuse(own_thread_state)) return false;
    using Completion = MessageCompletion<symbol, signature.incount >= 0 ? 1024 : 1>;
    typename Completion::Found found;
    return Completion({words...}, found).template try_end_in_vain<true>();
  }

  template <int most_requests>
  static int wait_or_test(WordAt<at>... words) {
    if constexpr (signature.mode == Mode::blocking) {
      return complete<most_requests>(words...);
    } else {
      return test<most_requests>(words...);
    }
  }

  static int on_requests(WordAt<at>... words) {
    if (runtime->requests.is_idle()) return to_mpi(words...);
    if constexpr (signature.incount >= 0) {
      if (static_cast<int>(Words{words...}[signature.incount]) != 1) return wait_or_test<1024>(words...);
    }
    return wait_or_test<1>(words...);
  }
};

template <Function function, bool is_large = false>
void* entry_point_if(std::size_t wanted) {
  constexpr std::size_t symbol = symbol_of(function, is_large);
  if (wanted != symbol) return nullptr;
  if constexpr (signature_of(function).kind == Kind::completion) {
    return reinterpret_cast<void*>(MessageEntryPoints<symbol>::on_requests);
  } else {
    const bool is_one_node = runtime->message_comms->find(abi.comm_world)->is_on_node;
    return reinterpret_cast<void*>(is_one_node ? MessageEntryPoints<symbol>::with_peers
                                               : MessageEntryPoints<symbol>::with_any_peers);
  }
}

template <Function function>
void* checked_test_if(std::size_t wanted) {
  constexpr std::size_t symbol = symbol_of(function);
  return wanted == symbol ? reinterpret_cast<void*>(MessageEntryPoints<symbol>::checked_test) : nullptr;
}

}  // namespace

void* checked_message_entry_point(std::size_t symbol) {
  using enum Function;
  return std::max<void*>(
      {checked_test_if<Test>(symbol), checked_test_if<Testall>(symbol), checked_test_if<Testany>(symbol)},
      std::less<>());
}

void* message_entry_point(std::size_t symbol) {
  using enum Function;
  // mpi4py calls the large-count forms where the MPI has them.
  return std::max<void*>(
      {entry_point_if<Send>(symbol), entry_point_if<Send, true>(symbol), entry_point_if<Isend>(symbol),
       entry_point_if<Isend, true>(symbol), entry_point_if<Recv>(symbol), entry_point_if<Recv, true>(symbol),
       entry_point_if<Irecv>(symbol), entry_point_if<Irecv, true>(symbol), entry_point_if<Rsend>(symbol),
       entry_point_if<Ssend>(symbol), entry_point_if<Sendrecv>(symbol), entry_point_if<Iprobe>(symbol),
       entry_point_if<Wait>(symbol), entry_point_if<Waitall>(symbol), entry_point_if<Waitany>(symbol),
       entry_point_if<Test>(symbol), entry_point_if<Testall>(symbol), entry_point_if<Testany>(symbol)},
      std::less<>());
}

}  // namespace tutti::mpi
