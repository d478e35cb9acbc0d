#include "mpi/serve/serve.hpp"

#include "base/log.hpp"
#include "coll/brake.hpp"
#include "mpi/runtime/heap.hpp"
#include "mpi/serve/completion.hpp"
#include "mpi/serve/constructors.hpp"
#include "mpi/serve/messages/buffers.hpp"
#include "mpi/serve/messages/exchanges.hpp"
#include "mpi/serve/messages/probes.hpp"
#include "mpi/serve/messages/transfers.hpp"
#include "mpi/serve/racing.hpp"
#include "native/errors.hpp"
#include "stand_in/serve.hpp"

namespace tutti::mpi {
namespace {

using Route = Decision::Route;

CallKind kind_in_summary(const Signature& signature) {
  if (signature.kind == Kind::neighbourhood) return neighbourhood_kind;
  return signature.mode == Mode::blocking ? blocking_kind(signature.collective)
                                          : nonblocking_kind(signature.collective, signature.mode == Mode::persistent);
}

/// Enters a collective that the nonblocking engine runs, or that has been refused.
void count(DecodedCall& call, Refusal refusal) {
  const auto reason = static_cast<std::uint8_t>(refusal);
  call.path = {refusal == Refusal::none ? Path::Kind::nonblocking : Path::Kind::refused, reason};
  if (!runtime->settings.summary) return;
  runtime->calls[static_cast<std::size_t>(kind_in_summary(call.signature))][reason].fetch_add(
      1, std::memory_order_relaxed);
}

Result refuse(DecodedCall& call, Refusal refusal) {
  if (refusal == Refusal::none) return Result::declined;
  count(call, refusal);
  static std::atomic<bool> has_warned = false;
  if (runtime->settings.reproducible && call.signature.op >= 0 && refusal != Refusal::alone &&
      !has_warned.exchange(true))
    say(name_of_kind(kind_in_summary(call.signature)) + " goes to the MPI (" +
        std::string(refusal_texts[static_cast<std::size_t>(refusal)]) +
        "), so its bits may depend on where the ranks run");
  return Result::declined;
}

Result run_across_nodes(DecodedCall& call, NodeGpus* gpus) {
  const Signature& signature = call.signature;
  Communicator& communicator = *call.communicator;
  if (signature.op >= 0)
    communicator.transport->operands = {call.handle<OpHandle>(signature.op),
                                        call.handle<TypeHandle>(signature.send.type),
                                        call.data.reduction.element_bytes};
  const auto setting_up = communicator.set_up();
  const auto run = [&] {
    return communicator.hier_team->run({signature.collective, call.block_bytes, call.data}, is_plain_sum(call.data),
                                       gpus);
  };
  const std::size_t brake = runtime->settings.brake;
  return brake == 0 ? run() : run_braked(brake, ~index_of(signature.collective), call.data, run);
}

}  // namespace

Result run_blocking(DecodedCall& call, const Decision& decision, NodeGpus* gpus) {
  const Communicator& communicator = *call.communicator;
  Result result = Result::ok;
  try {
    result = decision.route == Route::team        ? run_on_team(call, *decision.choice)
             : decision.route == Route::hier_team ? run_across_nodes(call, gpus)
                                                  : serve_with_messages(call, *decision.choice);
    end_blocking(call.signature.collective);
  } catch (const std::exception& exception) {
    result = result_of(exception);
  }
  if (decision.route != Route::hier_team) {
    call.path = {Path::Kind::on_node, narrow<std::uint8_t>(communicator.team->latest_entry())};
  } else if (call.site != 0 && result == Result::ok) {
    call.path = {Path::Kind::between_nodes,
                 narrow<std::uint8_t>(hier_algorithm_index(communicator.hier_team->latest_algorithm()))};
  }
  return result;
}

namespace {

/// For a call that Tutti could have run.
Result run_on_mpi(DecodedCall& call) {
  const Collective collective = call.signature.collective;
  HierarchicalTeam* hier_team = call.communicator->hier_team.get();
  const bool is_numbered = hier_team != nullptr && MpiRaces::lets_run_ahead(collective);
  const std::uint64_t number = is_numbered ? hier_team->note_call_on_mpi() : 0;
  if (lists_empty_elements(call)) return call_native_without_empty_elements(call);
  // Any rank's buffers may be on a GPU.
  if (runtime->settings.gpus.is_mpi_aware) return call.call_native();
  return is_numbered && goes_as_bytes(collective) ? call_native_numbered(call, number) : call_native_on_bytes(call);
}

Result serve_blocking(DecodedCall& call, const Decision& decision) {
  const auto on_tutti = [&] { return run_blocking(call, decision); };
  const auto on_mpi = [&](Refusal reason) {
    count(call, reason);
    const Result result = run_on_mpi(call);
    // A program must see the same after this call, whoever has run it.
    if (runtime->progress.has_orphans()) runtime->progress.test_orphans();
    return result;
  };
  return serve_in_race(call, decision, {on_tutti, on_mpi});
}

/// Starts the collective, or only prepares it if it is persistent. It may still lack memory, on all ranks alike.
Result serve_nonblocking(DecodedCall& call) {
  const Collective collective = call.signature.collective;
  const bool is_persistent = call.signature.mode == Mode::persistent;
  Team& team = *call.communicator->team;
  progress::Progress& progress = runtime->progress;
  progress.set_oversubscribed(team.situation().oversubscribed);
  if (progress.has_orphans()) progress.test_orphans();

  const std::size_t copied_bytes = copy_bytes_of(collective, common_block_bytes(call), call.size);
  std::shared_ptr<NbcEngine> engine =
      is_persistent ? team.make_nbc_engine(NbcEngine::reservation_for(collective, copied_bytes)) : team.nbc_engine();

  const progress::Progress::Lock lock(progress);
  if (!engine || (!is_persistent && !engine->admits(copied_bytes))) return refuse(call, Refusal::no_memory);
  progress::Owned<NbcOperation> operation = runtime->nbc_operations.take(std::move(engine));
  operation->task.describe(collective, call.data, call.rank, call.size);
  if (!is_persistent) operation->start();
  call.operation = std::move(operation);
  count(call, Refusal::none);
  return Result::ok;
}

/// Counts a send that is left to the MPI.
void count_passed_message(const DecodedCall& call) {
  if (!runtime->settings.summary || call.signature.send.peer < 0 || call.signature.mode == Mode::persistent ||
      call.integer(call.signature.send.peer) == abi.proc_null)
    return;
  PassedMessage reason = runtime->message_comms ? PassedMessage::far : PassedMessage::without_p2p;
  if (node_messages != nullptr) {
    const MessageRoute route(call, runtime->message_comms->find(call.comm));
    if (route.destination != MessageRoute::far)
      reason = route.destination >= 0 ? PassedMessage::closed : PassedMessage::communicator;
  }
  runtime->passed_messages[static_cast<std::size_t>(reason)].fetch_add(1, std::memory_order_relaxed);
}

/// For a blocking message or probe that is the MPI's.
Result wait_by_polling(DecodedCall& call) {
  const Signature::Side& at = call.signature.receive;
  if (call.signature.send.peer >= 0) return transfer_by_halves(call);
  // MPICH would give the error of a nonblocking receive to the world's handler.
  runtime->progress.wait_until(false, [&] {
    int has_come = 0;
    return native.Iprobe(call.integer(at.peer), call.integer(at.tag), call.comm, &has_come, no_status()) != success ||
           has_come != 0;
  });
  return Result::declined;
}

/// Whether it is a send that would keep this rank from seeing a stand-in, for which that one's sender waits.
bool would_hold_up_chunks(DecodedCall& call) {
  const Signature& at = call.signature;
  if (!runtime->progress.has_polled_messages || at.send.peer < 0 || at.receive.peer >= 0 || at.mode != Mode::blocking ||
      at.send_mode == p2p::SendMode::buffered || !runtime->message_comms ||
      !runtime->message_comms->is_alive(call.comm))
    return false;
  call.decode();
  return call.mistake == Result::ok && !is_revoked(call.comm);
}

Result serve_data(DecodedCall& call) {
  Decision decision = decide(call);
  if (decision.route == Route::node_message) {
    const Result result = call.signature.kind == Kind::probe ? serve_probe_on_node(call) : serve_transfer(call);
    if (result != Result::declined) return result;
    decision = decide_beyond_node(call);
  }
  if (decision.route == Route::stand_in) {
    const Result result = call.signature.kind == Kind::probe ? serve_probe(call) : serve_message(call);
    if (result != Result::declined) return count_passed_message(call), result;
    decision.route = Route::mpi;
  }
  if (decision.route == Route::mpi && (call.must_poll || would_hold_up_chunks(call))) return wait_by_polling(call);
  count_passed_message(call);
  switch (decision.route) {
    case Route::error:
      if (call.failure != nullptr) say(call.failure);
      return call.mistake;
    case Route::nothing:
      return Result::ok;
    case Route::team:
    case Route::team_and_messages:
    case Route::hier_team:
      return serve_blocking(call, decision);
    case Route::nonblocking:
      return serve_nonblocking(call);
    case Route::exchange:
      count(call, Refusal::none);
      call.path = {Path::Kind::as_messages};
      return serve_exchange(call);
    default:
      return refuse(call, decision.refusal);
  }
}

Result serve(DecodedCall& call) {
  switch (call.signature.kind) {
    case Kind::completion:
      return serve_completion(call);
    case Kind::start:
      return serve_start(call);
    case Kind::request:
      return serve_request(call);
    case Kind::constructor:
    case Kind::group_constructor:
      return serve_constructor(call);
    case Kind::destructor:
      return serve_destructor(call);
    case Kind::memory:
      if (call.function == Function::Free_mem) return free_memory(call.pointer(0)) ? Result::ok : Result::declined;
      return allocate_memory(static_cast<Aint>(call.words[0]), call.handle<InfoHandle>(1), call.pointer(2));
    case Kind::buffer:
      return node_messages != nullptr ? serve_buffer(call) : Result::declined;
    case Kind::file:
    case Kind::other:
      return serve_other(call);
    case Kind::window:
      // Intel MPI's looks before it polls, and programs expect one test after a barrier to succeed.
      if (call.function == Function::Win_test && !runtime->private_comm->barriers_poll()) runtime->private_comm->poll();
      return Result::declined;
    default:
      return serve_data(call);
  }
}

}  // namespace

Result serve_or_pass_on(DecodedCall& call) {
  if (const Result result = serve(call); result != Result::declined) return result;
  if (call.signature.mode != Mode::persistent) {
    call.data.send.first.fill();
    call.data.receive.first.fill();
  }
  return call.call_native();
}

progress::Owned<> take_operation(DecodedCall& call) {
  if (call.operation) return std::move(call.operation);
  return progress::Owned<>(new NativeOperation(call.request()[0], call.signature.mode == Mode::persistent));
}

}  // namespace tutti::mpi
