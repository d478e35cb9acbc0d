#include "mpi/face/requests/messages.hpp"

#include <cstring>

#include "mpi/face/gpu/hooks.hpp"
#include "mpi/face/requests/entry.hpp"

namespace tutti::mpi {
namespace {

using Turn = std::optional<Requests::Turn>;

bool is_valid(const Result& result) {
  return result.mode == Mode::blocking ? mpi::is_valid(result.status) : result.request != nullptr;
}

Presence presence_in(const Result& result) {
  return result.mode == Mode::blocking ? Presence::stays : Presence::leaves;
}

/// Hands a started or persistent request to the program, or waits for it.
int conclude(Requests& requests, Request& request, const Result& result, Turn& turn, Fault& fault) {
  if (result.mode == Mode::persistent && request.outcome.code != MPI_SUCCESS) {
    requests.put_back(request);
    return request.outcome.code;
  }
  if (result.mode == Mode::blocking || request.outcome.is_refused) {
    turn.reset();
    return complete(requests, request, result.status, fault);
  }
  request.is_persistent = result.mode == Mode::persistent;
  *result.request = requests.lend(request);
  return MPI_SUCCESS;
}

void add_receive(Runtime& state, Request& request, const Communicator& communicator, const Message& message,
                 const Buffer& data) {
  request.receives = true;
  request.receiving.prepare({message.comm, communicator.serial, message.peer, message.tag}, data,
                            state.requests.carriers());
}

/// The receiver of a message that may travel as a request to send: by its rank on this node, or else in the job.
struct Route {
  int near = Addresses::elsewhere;
  int far = Addresses::elsewhere;

  Route(const Requests& requests, const Addresses& addresses, int peer, std::size_t bytes) {
    if (requests.rendezvous() != nullptr && bytes >= Outbound::least_bytes && bytes <= Outbound::most_bytes)
      near = addresses.node_rank(peer);
    if (bytes >= CompressedMessages::least_bytes && bytes <= CompressedMessages::most_bytes)
      far = addresses.far_rank(peer);
  }

  bool is_hosts() const { return near == Addresses::elsewhere && far == Addresses::elsewhere; }
};

void add_send(Runtime& state, Request& request, const Message& message, const Buffer& data, const Datatype& type,
              const Route& route) {
  Rendezvous* rendezvous = state.requests.rendezvous();
  request.sends = true;
  request.sending.prepare(message, data, rendezvous != nullptr ? &rendezvous->outbound : nullptr, route.near);
  request.sending.send_far(route.far, type.real_bytes);
}

/// Whether the host can have a receive that is too short for a request to send.
bool may_bypass(const Requests& requests, const Buffer& data) {
  return data.bytes < sizeof(RequestToSend) && requests.is_quiet() && !requests.is_busy();
}

/// The nonblocking calls that Tutti would make in place of a blocking one do not notice a revocation.
bool fails_on_host(MPI_Comm comm, const Result& result) { return result.mode == Mode::blocking && is_revoked(comm); }

/// `enter` for a call that sends.
template <class Body>
[[gnu::always_inline]] inline int enter_to_send(MPI_Comm comm, Body body) {
  return enter(comm, [&](Runtime& state, Fault& fault) {
    const int code = body(state, fault);
    if (code == declined && devices != nullptr) fill_staging_buffers();
    return code;
  });
}

}  // namespace

Fault open_small_receive(const SmallReceive& receive, MPI_Status& status) {
  Requests& requests = runtime->requests;
  RequestToSend bytes;
  std::memcpy(&bytes, receive.data, sizeof bytes);
  Carriers::Arrival arrival;
  if (!requests.carriers().accept(arrival, bytes, {receive.data, receive.bytes})) return {};
  requests.wait_until(false, [&] { return requests.carriers().has_ended(arrival); });
  set_length(status, receive.bytes);
  return {MPI_ERR_TRUNCATE, receive.comm};
}

int send_message(const Message& message, const Result& result) {
  return enter_to_send(message.comm, [&](Runtime& state, Fault& fault) {
    const Datatype* of = message.check(state.datatypes);
    if (of == nullptr || !is_valid(result)) return declined;
    const Buffer data = of->buffer(message.base, message.count);
    if (data.bytes < Outbound::least_bytes) return declined;
    Communicator* communicator = state.communicators.find(message.comm);
    if (communicator == nullptr) return MPI_ERR_COMM;
    if (fails_on_host(message.comm, result)) return declined;

    Requests& requests = state.requests;
    Turn turn(requests);
    const Route route(requests, state.communicators.addresses(*communicator, message.comm), message.peer, data.bytes);
    if (route.is_hosts()) return declined;
    Request& request = requests.take(message.comm);
    add_send(state, request, message, data, *of, route);
    if (result.mode == Mode::persistent) {
      request.sending.make_persistent(request.outcome);
    } else if (requests.activate(request); !request.sending.describe(request.outcome, presence_in(result))) {
      requests.put_back(request);
      return declined;
    }
    return conclude(requests, request, result, turn, fault);
  });
}

int receive_message(const Message& message, const Result& result) {
  if (!has_envelopes()) return declined;
  return enter(message.comm, [&](Runtime& state, Fault& fault) {
    const Datatype* of = message.check(state.datatypes);
    if (of == nullptr || !is_valid(result)) return declined;
    const Buffer data = of->buffer(message.base, message.count);
    Requests& requests = state.requests;
    if (result.mode != Mode::persistent && may_bypass(requests, data)) return declined;
    Communicator* communicator = state.communicators.find(message.comm);
    if (communicator == nullptr) return MPI_ERR_COMM;
    if (fails_on_host(message.comm, result)) return declined;

    Turn turn(requests);
    if (!requests.carriers().may_bring(state.communicators.addresses(*communicator, message.comm), message.peer))
      return declined;
    Request& request = requests.take(message.comm);
    add_receive(state, request, *communicator, message, data);
    result.mode == Mode::persistent ? request.receiving.make_persistent(request.outcome)
                                    : requests.start(request, presence_in(result));
    return conclude(requests, request, result, turn, fault);
  });
}

int exchange_messages(const Message& out, const Message& in, bool replaces, const Result& result) {
  if (runtime == nullptr) return declined;
  return enter_to_send(out.comm, [&](Runtime& state, Fault& fault) {
    const Datatype* out_type = out.check(state.datatypes);
    const Datatype* in_type = in.check(state.datatypes);
    if (out_type == nullptr || in_type == nullptr || !is_valid(result)) return declined;
    const Buffer from = out_type->buffer(out.base, out.count);
    const Buffer to = in_type->buffer(in.base, in.count);
    Communicator* communicator = state.communicators.find(in.comm);
    if (communicator == nullptr) return MPI_ERR_COMM;

    Requests& requests = state.requests;
    Turn turn(requests);
    const Addresses& addresses = state.communicators.addresses(*communicator, in.comm);
    const Route route(requests, addresses, out.peer, from.bytes);
    // The nonblocking forms are served in any case, since a host may lack them.
    if (result.mode == Mode::blocking && route.is_hosts() &&
        (!requests.carriers().may_bring(addresses, in.peer) || may_bypass(requests, to)))
      return declined;
    Request& request = requests.take(in.comm);
    add_send(state, request, out, from, *out_type, route);
    add_receive(state, request, *communicator, in, to);
    requests.start(request, replaces ? Presence::hurries : presence_in(result));
    return conclude(requests, request, result, turn, fault);
  });
}

int receive_matched(const Message& message, MPI_Message* handle, const Result& result) {
  if (!has_envelopes() || handle == nullptr) return declined;
  return enter({}, [&](Runtime& state, Fault& fault) {
    const Datatype* of = message.check(state.datatypes);
    if (of == nullptr || !is_valid(result)) return declined;
    Requests& requests = state.requests;
    Turn turn(requests);
    const std::optional<Matched> matched = requests.unexpected_queue()->redeem(*handle);
    if (!matched) return declined;
    Request& request = requests.take(matched->comm);
    add_receive(state, request, {}, message, of->buffer(message.base, message.count));
    requests.activate(request);
    request.receiving.start_with(request.outcome, *matched);
    return conclude(requests, request, result, turn, fault);
  });
}

}  // namespace tutti::mpi
