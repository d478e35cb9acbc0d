#pragma once

#include "mpi/face/serve.hpp"

// Point-to-point calls under `p2p`. Each returns `declined` if the host can have it as it is. Synchronous, buffered and
// ready sends are always the host's.

namespace tutti::mpi {

/// When a call's work happens.
enum class Mode : std::uint8_t { blocking, nonblocking, persistent };

/// What a call returns besides its code: a request, or else a status.
struct Result {
  Mode mode;
  MPI_Request* request = nullptr;
  MPI_Status* status = MPI_STATUS_IGNORE;
};

inline bool has_courier() { return runtime != nullptr && runtime->requests.courier() != nullptr; }

int send_message(const Message& message, const Result& result);
int receive_message(const Message& message, const Result& result);
/// `replaces` says that both have one buffer.
int exchange_messages(const Message& out, const Message& in, bool replaces, const Result& result);
int receive_matched(const Message& message, MPI_Message* handle, const Result& result);

/// Waits if `flag` is null, and takes the message out of matching unless `handle` is.
int probe_message(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status);

namespace calls {

using Count = MPI_Count;

/// Most sends are small, and get no further than this.
[[gnu::always_inline]] inline int send_if_large(const Message& message, const Result& result) {
  if (!has_courier()) return declined;
  const Datatype* of = runtime->datatypes.known(message.type);
  if (of != nullptr && of->bytes * message.count < Outbound::least_bytes) return declined;
  return send_message(message, result);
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
  return receive_message({data, count, type, peer, tag, comm}, {Mode::blocking, nullptr, status});
}

template <Mode mode>
int recv_later(void* data, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  return receive_message({data, count, type, peer, tag, comm}, {mode, request});
}

inline Result result_in(MPI_Status* status) { return {Mode::blocking, nullptr, status}; }
inline Result result_in(MPI_Request* request) { return {Mode::nonblocking, request}; }

template <class Out>
int any_sendrecv(const void* input, Count send_count, MPI_Datatype send_type, int destination, int send_tag,
                 void* output, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm, Out* out) {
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
inline constexpr auto& irecv = recv_later<Mode::nonblocking>;
inline constexpr auto& recv_init = recv_later<Mode::persistent>;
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
