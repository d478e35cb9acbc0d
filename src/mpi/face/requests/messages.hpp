#pragma once

#include "mpi/face/serve.hpp"

// Point-to-point calls under `p2p` or `compress`. Each returns `declined` if the host can have it as it is.
// Synchronous, buffered and ready sends are always the host's.

namespace tutti::mpi {

/// When a call's work happens.
enum class Mode : std::uint8_t { blocking, nonblocking, persistent };

/// What a call returns besides its code: a request, or else a status.
struct Result {
  Mode mode;
  MPI_Request* request = nullptr;
  MPI_Status* status = MPI_STATUS_IGNORE;
};

inline bool has_rendezvous() { return runtime != nullptr && runtime->requests.rendezvous() != nullptr; }
inline bool has_envelopes() { return runtime != nullptr && runtime->requests.unexpected_queue() != nullptr; }

int send_message(const Message& message, const Result& result);
int receive_message(const Message& message, const Result& result);
/// `replaces` says that both have one buffer.
int exchange_messages(const Message& out, const Message& in, bool replaces, const Result& result);
int receive_matched(const Message& message, MPI_Message* handle, const Result& result);

/// Waits if `flag` is null, and takes the message out of matching unless `handle` is.
int probe_message(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status);

/// Gives the receive what fits of the message behind the request to send that it has got, if it has.
Fault open_small_receive(const SmallReceive& receive, MPI_Status& status);

[[gnu::always_inline]] inline Fault check_small_receive(const SmallReceive& receive, MPI_Status& status) {
  return has_rts_messages_length(status) && receive.bytes >= sizeof(RequestToSend) ? open_small_receive(receive, status)
                                                                                   : Fault{};
}

/// The receive, if it is small and can go straight to the host. Otherwise its `data` is null.
[[gnu::always_inline]] inline SmallReceive as_small_receive(const Message& message) {
  if (!has_envelopes() || !runtime->requests.is_quiet()) return {};
  const Datatype* of = runtime->datatypes.known(message.type);
  if (of == nullptr || static_cast<std::size_t>(message.count) >= Outbound::least_bytes) return {};
  const Buffer data = of->buffer(message.base, message.count);
  if (!data.is_run() || data.bytes >= Outbound::least_bytes) return {};
  return {.data = data.data, .bytes = data.bytes, .comm = message.comm};
}

/// Waits for a small receive in `call`, which is the host's and takes a status.
template <class Call>
[[gnu::always_inline]] inline int await_small_receive(const SmallReceive& receive, MPI_Status* status, Call call) {
  MPI_Status own;
  if (status == MPI_STATUS_IGNORE) status = &own;
  const int code = call(status);
  const Fault fault = code == MPI_SUCCESS ? check_small_receive(receive, *status) : Fault{};
  if (fault.code == MPI_SUCCESS) [[likely]]
    return code;
  report(fault);
  return fault.code;
}

namespace calls {

using Count = MPI_Count;

/// Most sends are, and get no further than this.
[[gnu::always_inline]] inline bool is_small_send(Count count, MPI_Datatype type) {
  const Datatype* of = runtime->datatypes.known(type);
  return of != nullptr && static_cast<std::size_t>(count) < Outbound::least_bytes &&
         of->bytes * count < Outbound::least_bytes;
}

[[gnu::always_inline]] inline int send_if_large(const Message& message, const Result& result) {
  return !has_envelopes() || is_small_send(message.count, message.type) ? declined : send_message(message, result);
}

inline int send(const void* data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  return send_if_large({data, count, type, peer, tag, comm}, {Mode::blocking});
}

template <Mode mode>
int send_later(const void* data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return send_if_large({data, count, type, peer, tag, comm}, {mode, request});
}

inline int recv(void* data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  const SmallReceive small = as_small_receive({data, count, type, peer, tag, comm});
  if (small.data == nullptr || runtime->requests.is_busy())
    return receive_message({data, count, type, peer, tag, comm}, {Mode::blocking, nullptr, status});
  return await_small_receive(small, status, [&](MPI_Status* own) {
    return host.Recv(data, static_cast<int>(count), type, peer, tag, comm, own);
  });
}

inline int irecv(void* data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  SmallReceive small = as_small_receive({data, count, type, peer, tag, comm});
  if (small.data == nullptr || runtime->requests.small_receives.is_full())
    return receive_message({data, count, type, peer, tag, comm}, {Mode::nonblocking, request});
  // Hosts give all receives from MPI_PROC_NULL one handle.
  if (small.bytes < sizeof(RequestToSend) || peer == MPI_PROC_NULL || request == nullptr) return declined;
  const int code = obtain_request(request, [&](MPI_Request* made) {
    return host.Irecv(data, static_cast<int>(count), type, peer, tag, comm, made);
  });
  if (code != MPI_SUCCESS) return code;
  small.handle = *request;
  runtime->requests.small_receives.add(small);
  return code;
}

inline int recv_init(void* data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                     MPI_Request* request) {
  return receive_message({data, count, type, peer, tag, comm}, {Mode::persistent, request});
}

inline Result result_in(MPI_Status* status) { return {Mode::blocking, nullptr, status}; }
inline Result result_in(MPI_Request* request) { return {Mode::nonblocking, request}; }

template <class Out>
int any_sendrecv(const void* input, Count send_count, MPI_Datatype send_type, int destination, int send_tag,
                 void* output, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm, Out* out) {
  if constexpr (std::is_same_v<Out, MPI_Status>) {
    const SmallReceive small = as_small_receive({output, count, type, source, tag, comm});
    if (small.data != nullptr && !runtime->requests.is_busy() && is_small_send(send_count, send_type)) {
      return await_small_receive(small, out, [&](MPI_Status* own) {
        return host.Sendrecv(input, static_cast<int>(send_count), send_type, destination, send_tag, output,
                             static_cast<int>(count), type, source, tag, comm, own);
      });
    }
  }
  return exchange_messages({input, send_count, send_type, destination, send_tag, comm},
                           {output, count, type, source, tag, comm}, false, result_in(out));
}

template <class Out>
int any_sendrecv_replace(void* data, Count count, MPI_Datatype type, int destination, int send_tag, int source, int tag,
                         MPI_Comm comm, Out* out) {
  return exchange_messages({data, count, type, destination, send_tag, comm}, {data, count, type, source, tag, comm},
                           true, result_in(out));
}

template <class Out>
int any_mrecv(void* data, Count count, MPI_Datatype type, MPI_Message* handle, Out* out) {
  return receive_matched({data, count, type}, handle, result_in(out));
}

inline constexpr auto& isend = send_later<Mode::nonblocking>;
inline constexpr auto& send_init = send_later<Mode::persistent>;
inline constexpr auto& sendrecv = any_sendrecv<MPI_Status>;
inline constexpr auto& isendrecv = any_sendrecv<MPI_Request>;
inline constexpr auto& sendrecv_replace = any_sendrecv_replace<MPI_Status>;
inline constexpr auto& isendrecv_replace = any_sendrecv_replace<MPI_Request>;
inline constexpr auto& mrecv = any_mrecv<MPI_Status>;
inline constexpr auto& imrecv = any_mrecv<MPI_Request>;

inline int probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return probe_message({.peer = source, .tag = tag, .comm = comm}, nullptr, nullptr, status);
}

inline int iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  return flag == nullptr ? declined : probe_message({.peer = source, .tag = tag, .comm = comm}, flag, nullptr, status);
}

inline int mprobe(int source, int tag, MPI_Comm comm, MPI_Message* handle, MPI_Status* status) {
  if (handle == nullptr) return declined;
  return probe_message({.peer = source, .tag = tag, .comm = comm}, nullptr, handle, status);
}

inline int improbe(int source, int tag, MPI_Comm comm, int* flag, MPI_Message* handle, MPI_Status* status) {
  if (flag == nullptr || handle == nullptr) return declined;
  return probe_message({.peer = source, .tag = tag, .comm = comm}, flag, handle, status);
}

}  // namespace calls
}  // namespace tutti::mpi
