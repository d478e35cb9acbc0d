#pragma once

#include "native/native.hpp"
#include "progress/operation.hpp"

// The MPI's own requests, as parts of Tutti's operations.

namespace tutti::mpi {

/// Calls `make` with the address of a new request, and returns its error code.
template <class Make>
[[gnu::always_inline]] inline int obtain_request(RequestHandle& request, Make make) {
  request = abi.null_request;
  const int code = make(&request);
  return code_by_result(code, request != abi.null_request);
}

inline void discard(RequestHandle& request) {
  if (request != abi.null_request) native.Request_free(&request);
}

/// Finds out whether Tutti can write statuses without the MPI.
void learn_statuses();

/// Enters the message that a status describes.
void read_status(Statuses status, progress::Completion& completion);

void write_status_by_mpi(const progress::Completion& completion, Statuses status);

/// Gives the program the status of a completion, unless it wants none. The error field stays.
[[gnu::always_inline]] inline void write_status(const progress::Completion& completion, Statuses status) {
  if (status.are_ignored()) return;
  if (!completion.has_message || completion.is_cancelled || !native.has_known_statuses)
    return write_status_by_mpi(completion, status);
  status.source() = completion.source;
  status.tag() = completion.tag;
  status.set_length(completion.bytes);
}

inline void write_empty_status(Statuses status) {
  write_status({}, status);
  if (!status.are_ignored()) status.error() = success;
}

/// Runs one request of the MPI's at a time: its own, or a persistent one. Errors go into the completion.
class NativeRequest {
 public:
  bool is_pending() const { return pending_ != nullptr; }

  /// Calls `make` with the address of a new request. False if that fails.
  template <class Make>
  bool post(progress::Completion& completion, Make make) {
    if (completion.take(result_of(obtain_request(own_, make)))) pending_ = &own_;
    return is_pending();
  }

  bool start(progress::Completion& completion, RequestHandle& persistent) {
    if (completion.take(result_of(native.Start(&persistent)))) pending_ = &persistent;
    return is_pending();
  }

  /// Whether it has ended now.
  bool test(progress::Completion& completion, Statuses status) {
    int done = 0;
    if (!completion.take(result_of(native.Test(pending_, &done, status))) || done != 0) pending_ = nullptr;
    return !is_pending();
  }

  Result cancel() { return is_pending() ? result_of(native.Cancel(pending_)) : Result::ok; }

  /// Leaves it to the MPI.
  void abandon() {
    if (is_pending()) discard(*std::exchange(pending_, nullptr));
  }

 private:
  RequestHandle own_;
  RequestHandle* pending_ = nullptr;
};

/// A request that the MPI has made for a call of the program's, as an Operation that others can wrap.
class NativeOperation final : public progress::Operation {
 public:
  /// It is active unless it is persistent.
  NativeOperation(RequestHandle request, bool persistent);

  Result cancel() override { return result_of(native.Cancel(&request_)); }
  void abandon() override { discard(request_); }

 private:
  ~NativeOperation() override { discard(request_); }

  void begin() override { completion.take(result_of(native.Start(&request_))); }
  bool advance() override;

  RequestHandle request_;
};

}  // namespace tutti::mpi
