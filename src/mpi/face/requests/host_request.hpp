#pragma once

#include "mpi/face/requests/message.hpp"

namespace tutti::mpi {

/// Calls `make` with the address of a new request, and returns its error code.
template <class Make>
[[gnu::always_inline]] inline int obtain_request(MPI_Request* request, Make make) {
  *request = host.null_request;
  const int code = make(request);
  return code_by_result(code, *request != host.null_request);
}

/// The host's part in one of Tutti's requests. It runs one request at a time: its own, or a persistent one.
class HostRequest {
 public:
  bool is_pending() const { return pending_ != nullptr; }

  /// Calls `post` with the address of a new request. False if that fails.
  template <class Post>
  bool post(Outcome& outcome, Post post) {
    if (outcome.take(obtain_request(&own_, post))) pending_ = &own_;
    outcome.is_refused |= !is_pending();
    return is_pending();
  }

  bool start(Outcome& outcome, MPI_Request& persistent) {
    if (outcome.take(host.Start(&persistent))) pending_ = &persistent;
    return is_pending();
  }

  /// Whether it has ended now.
  bool test(Outcome& outcome, MPI_Status& status) {
    int done = 0;
    if (!outcome.take(host.Test(pending_, &done, &status)) || done != 0) pending_ = nullptr;
    return !is_pending();
  }

  int cancel() { return is_pending() ? host.Cancel(pending_) : MPI_SUCCESS; }

  /// Leaves it to the host.
  void abandon() {
    if (is_pending()) discard(*std::exchange(pending_, nullptr));
  }

  static void discard(MPI_Request& request) {
    if (request != host.null_request) host.Request_free(&request);
  }

 private:
  MPI_Request own_{};
  MPI_Request* pending_ = nullptr;
};

}  // namespace tutti::mpi
