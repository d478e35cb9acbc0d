#include "mpi/serve/messages/transfers.hpp"

#include "mpi/serve/messages/closing.hpp"
#include "mpi/serve/serve.hpp"
#include "native/byte_count.hpp"
#include "progress/all_of.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

/// MPI_Mrecv and MPI_Imrecv.
Result receive_matched(DecodedCall& call) {
  p2p::Endpoint& endpoint = node_messages->endpoint;
  const auto handle = call.handles<MessageHandle>(call.signature.message);
  const MatchedMessages::Matched matched = node_messages->matched.find(handle[0]);
  node_messages->matched.put_back(handle[0]);
  handle.set(0, abi.null_message);
  call.comm = comm_for_errors(matched.comm);
  const Lock lock(runtime->progress);
  progress::Owned<p2p::Receive> receive = endpoint.make_receive({}, call.data.receive.first);
  endpoint.start_with(*receive, *matched.message);
  if (call.signature.mode == Mode::blocking) {
    await(*receive, -1);
    write_status(receive->completion, call.status());
  }
  end_polling();
  if (call.signature.mode == Mode::blocking) return receive->completion.result;
  call.operation = std::move(receive);
  return Result::ok;
}

Result make_persistent(DecodedCall& call, const MessageRoute& route) {
  p2p::Endpoint& endpoint = node_messages->endpoint;
  {
    const Lock lock(runtime->progress);
    if (route.destination >= 0) {
      call.operation = endpoint.make_send(route.destination, route.sent_envelope(call), call.data.send.first,
                                          call.signature.send_mode, Presence::leaves);
    } else {
      call.operation = endpoint.make_receive(route.pattern(call), call.data.receive.first);
    }
  }
  if (!route.comm->is_on_node) call.operation = with_fallback(call, route, std::move(call.operation));
  return Result::ok;
}

/// A part of a call that needs no work. It may hold the copy that MPI_Sendrecv_replace sends, which then lasts as long.
class FinishedPart final : public progress::Operation {
 public:
  explicit FinishedPart(const Buffer& data) : bytes(data.bytes) {
    data.read(0, bytes.data(), bytes.size());
    activate();
  }
  bool needs_polling() const override { return false; }

  std::vector<std::byte> bytes;

 private:
  void begin() override {}
  bool advance() override { return true; }
};

/// Starts one half of a call as if the program had called MPI_Irecv or MPI_Isend. `data` has its buffer, count and
/// type.
Result start_half(DecodedCall& call, const Signature::Side& at, std::array<Word, 3> data, progress::AllOf& whole) {
  static constexpr std::array halves = {symbol_of(Function::Irecv),  symbol_of(Function::Irecv, true),
                                        symbol_of(Function::Isend),  symbol_of(Function::Isend, true),
                                        symbol_of(Function::Issend), symbol_of(Function::Issend, true)};
  const int kind = &at == &call.signature.receive ? 0 : call.signature.send_mode != p2p::SendMode::synchronous ? 1 : 2;
  // MPICH 4.0's own would have another source and tag.
  if (&at == &call.signature.receive && call.integer(at.peer) == abi.proc_null) {
    whole.parts.emplace_back(new FinishedPart({}))->completion = completion_from_nobody(abi.proc_null, abi.any_tag);
    return Result::ok;
  }
  RequestHandle request;
  Call storage;
  DecodedCall half(halves[2 * kind + symbols[call.symbol].is_large],
                   {data[0], data[1], data[2], call.words[at.peer], call.words[at.tag], call.comm.word,
                    reinterpret_cast<Word>(&request)},
                   storage);
  if (!call.data.in_place) {
    half.decode();
    const auto side = &at == &call.signature.send ? &Call::send : &Call::receive;
    (storage.*side).first.device = (call.data.*side).first.device;
  }
  const Result result = serve_or_pass_on(half);
  call.path = half.path;
  if (result == Result::ok) whole.parts.push_back(take_operation(half));
  return result;
}

}  // namespace

Result transfer_by_halves(DecodedCall& call) {
  const Signature& at = call.signature;
  const auto data_of = [&](const Signature::Side& side) {
    return std::array{call.words[side.buffer], call.words[side.count], call.words[side.type]};
  };
  auto* whole = new progress::AllOf;
  progress::Owned<> owner(whole);
  whole->is_of_first = at.receive.peer >= 0;
  whole->activate();
  // An error handler may throw while parts are active.
  const ScopeExit release([&] {
    const Lock lock(runtime->progress);
    if (owner) runtime->progress.release(std::move(owner));
  });

  std::unique_ptr<FinishedPart> copy =
      call.data.in_place ? std::make_unique<FinishedPart>(call.data.send.first) : nullptr;
  Result result = at.receive.peer >= 0 ? start_half(call, at.receive, data_of(at.receive), *whole) : Result::ok;
  if (result != Result::ok) return result;
  const ByteCount packed(copy ? copy->bytes.size() : 0);
  if (at.send.peer >= 0)
    result =
        start_half(call, at.send,
                   copy ? std::array{reinterpret_cast<Word>(copy->bytes.data()), Word(packed.count), packed.type.word}
                        : data_of(at.send),
                   *whole);
  if (copy) whole->parts.emplace_back(copy.release());
  if (result != Result::ok) {
    const Lock lock(runtime->progress);
    whole->cancel();
    return result;
  }
  if (at.mode == Mode::nonblocking) {
    call.operation = std::move(owner);
    return Result::ok;
  }
  runtime->progress.wait_until(false, [&] {
    const Lock lock(runtime->progress);
    return whole->test();
  });
  write_status(whole->completion, call.status());
  return whole->completion.result;
}

Result serve_transfer(DecodedCall& call) {
  const Signature& at = call.signature;
  if (at.message >= 0) return receive_matched(call);
  const MessageRoute route(call, runtime->message_comms->find(call.comm));
  const bool closes = route.source == MessageRoute::anyone && !route.comm->is_on_node;
  if (closes) close_inbox(call.comm, *route.comm);
  if (at.mode == Mode::persistent) return make_persistent(call, route);
  if (at.send.peer < 0 || at.receive.peer < 0) return transfer_within_node(call, route);
  const Result result =
      at.mode == Mode::blocking && route.is_within_node() ? transfer_within_node(call, route) : Result::declined;
  return result != Result::declined ? result : transfer_by_halves(call);
}

}  // namespace tutti::mpi
