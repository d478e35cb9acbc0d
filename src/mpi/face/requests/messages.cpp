#include "mpi/face/requests/messages.hpp"

#include "mpi/face/requests/entry.hpp"

namespace tutti::mpi {
namespace {

using Turn = std::optional<Requests::Turn>;

bool is_valid(const Result& result) {
  return result.mode == Mode::blocking ? result.status != nullptr || result.status == MPI_STATUS_IGNORE
                                       : result.request != nullptr;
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
  Courier* courier = state.requests.courier();
  request.receives = true;
  request.receiving.prepare({message.comm, communicator.serial, message.peer, message.tag}, data,
                            courier != nullptr ? &courier->inbound : nullptr);
}

void add_send(Runtime& state, Request& request, const Message& message, const Buffer& data, int receiver) {
  Courier* courier = state.requests.courier();
  request.sends = true;
  request.sending.prepare(message, data, courier != nullptr ? &courier->outbound : nullptr,
                          courier != nullptr ? receiver : Addresses::elsewhere);
}

/// Whether a receive can go straight to the host: no message waits in the backlog, and none can get there meanwhile.
bool is_quiet(const Requests& requests) {
  return !requests.is_threaded() && requests.backlog()->is_empty() && !requests.is_busy();
}

/// Whether a blocking receive had best wait in the host. Only in error can it get an envelope.
bool is_small(const Message& message, const Buffer& data) {
  return data.is_run() && data.bytes < Outbound::least_bytes && std::in_range<int>(message.count);
}

/// `call` is the host's blocking call for such a receive, given a status.
template <class Call>
[[gnu::always_inline]] inline int receive_small(Runtime& state, const Communicator& communicator,
                                                const Message& message, const Buffer& data, const Result& result,
                                                Fault& fault, Call call) {
  MPI_Status own;
  MPI_Status* status = result.status != MPI_STATUS_IGNORE ? result.status : &own;
  const int code = call(status);
  if (code != MPI_SUCCESS || !has_envelopes_length(*status)) [[likely]]
    return code;
  Request& request = state.requests.take(message.comm);
  add_receive(state, request, communicator, message, data);
  state.requests.activate(request);
  request.outcome.status = *status;
  request.receiving.adopt(request.outcome);
  return complete(state.requests, request, status, fault);
}

}  // namespace

int send_message(const Message& message, const Result& result) {
  return enter([&](Runtime& state, Fault& fault) {
    const Datatype* of = message.check(state.datatypes);
    if (of == nullptr || !is_valid(result)) return declined;
    const Buffer data = of->buffer(message.base, message.count);
    if (data.bytes < Outbound::least_bytes || data.bytes > Outbound::most_bytes) return declined;
    Communicator* communicator = state.communicators.find(message.comm);
    if (communicator == nullptr) return MPI_ERR_COMM;

    Requests& requests = state.requests;
    Turn turn(requests);
    const int receiver = state.communicators.addresses(*communicator, message.comm).node_rank(message.peer);
    if (receiver == Addresses::elsewhere) return declined;
    Request& request = requests.take(message.comm);
    add_send(state, request, message, data, receiver);
    if (result.mode == Mode::persistent) {
      request.sending.make_persistent(request.outcome);
    } else if (requests.activate(request); !request.sending.consign(request.outcome, presence_in(result))) {
      requests.put_back(request);
      return declined;
    }
    return conclude(requests, request, result, turn, fault);
  });
}

int receive_message(const Message& message, const Result& result) {
  if (!has_courier()) return declined;
  return enter([&](Runtime& state, Fault& fault) {
    const Datatype* of = message.check(state.datatypes);
    if (of == nullptr || !is_valid(result)) return declined;
    const Buffer data = of->buffer(message.base, message.count);
    Requests& requests = state.requests;
    const bool may_bypass = result.mode != Mode::persistent && is_quiet(requests);
    if (may_bypass && data.bytes < sizeof(Envelope)) return declined;
    Communicator* communicator = state.communicators.find(message.comm);
    if (communicator == nullptr) return MPI_ERR_COMM;

    Turn turn(requests);
    if (!state.communicators.addresses(*communicator, message.comm).may_be_near(message.peer)) return declined;
    if (may_bypass && result.mode == Mode::blocking && is_small(message, data)) {
      return receive_small(state, *communicator, message, data, result, fault, [&](MPI_Status* status) {
        return host.Recv(data.data, static_cast<int>(data.bytes), host.byte_type, message.peer, message.tag,
                         message.comm, status);
      });
    }
    Request& request = requests.take(message.comm);
    add_receive(state, request, *communicator, message, data);
    result.mode == Mode::persistent ? request.receiving.make_persistent(request.outcome)
                                    : requests.start(request, presence_in(result));
    return conclude(requests, request, result, turn, fault);
  });
}

int exchange_messages(const Message& out, const Message& in, bool replaces, const Result& result) {
  if (runtime == nullptr) return declined;
  return enter([&](Runtime& state, Fault& fault) {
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
    const int receiver = from.bytes >= Outbound::least_bytes ? addresses.node_rank(out.peer) : Addresses::elsewhere;
    // The nonblocking forms are served in any case, since a host may lack them.
    if (result.mode == Mode::blocking && receiver == Addresses::elsewhere) {
      if (!has_courier() || !addresses.may_be_near(in.peer)) return declined;
      if (is_quiet(requests) && to.bytes < sizeof(Envelope)) return declined;
      if (is_quiet(requests) && is_small(in, to) && !replaces && std::in_range<int>(out.count)) {
        return receive_small(state, *communicator, in, to, result, fault, [&](MPI_Status* status) {
          return host.Sendrecv(out.base, static_cast<int>(out.count), out.type, out.peer, out.tag, to.data,
                               static_cast<int>(to.bytes), host.byte_type, in.peer, in.tag, in.comm, status);
        });
      }
    }
    Request& request = requests.take(in.comm);
    add_send(state, request, out, from, receiver);
    add_receive(state, request, *communicator, in, to);
    requests.start(request, replaces ? Presence::hurries : presence_in(result));
    return conclude(requests, request, result, turn, fault);
  });
}

int receive_matched(const Message& message, MPI_Message* handle, const Result& result) {
  if (!has_courier() || handle == nullptr) return declined;
  return enter([&](Runtime& state, Fault& fault) {
    const Datatype* of = message.check(state.datatypes);
    if (of == nullptr || !is_valid(result)) return declined;
    Requests& requests = state.requests;
    Turn turn(requests);
    const std::optional<Matched> matched = requests.backlog()->redeem(*handle);
    if (!matched) return declined;
    Request& request = requests.take(matched->comm);
    add_receive(state, request, {}, message, of->buffer(message.base, message.count));
    requests.activate(request);
    request.receiving.start_with(request.outcome, *matched);
    return conclude(requests, request, result, turn, fault);
  });
}

}  // namespace tutti::mpi
