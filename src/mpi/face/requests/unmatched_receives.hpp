#pragma once

#include "mpi/face/requests/request.hpp"

namespace tutti::mpi {

/// Receives that the host has yet to match, gathered for one of its calls. They count as advancing while they are here,
/// and get their handles back also if an error handler throws.
class UnmatchedReceives {
 public:
  UnmatchedReceives() = default;
  UnmatchedReceives(const UnmatchedReceives&) = delete;
  UnmatchedReceives& operator=(const UnmatchedReceives&) = delete;

  ~UnmatchedReceives() {
    for (int i = 0; i < count_; ++i) {
      requests_[i]->is_advancing = false;
      if (requests_[i]->receiving.is_unmatched()) requests_[i]->receiving.hosts_request() = handles_[i];
    }
  }

  bool is_empty() const { return count_ == 0; }

  /// False if it is no such receive, or one too many.
  bool add(Request* request) {
    if (request == nullptr || count_ == capacity || !request->receiving.is_unmatched() || request->sends ||
        std::exchange(request->is_advancing, true))
      return false;
    handles_[count_] = request->receiving.hosts_request();
    requests_[count_++] = request;
    return true;
  }

  /// One that the host has ended, with its outcome so far. Null if there is none.
  Request* test_any(MPI_Status status) {
    int index = MPI_UNDEFINED;
    int has_ended = 0;
    const int code = host.Testany(count_, handles_, &index, &has_ended, &status);
    if (index == MPI_UNDEFINED) {
      require(code, "MPI_Testany");
      return nullptr;
    }
    requests_[index]->outcome.take(code);
    requests_[index]->outcome.status = status;
    return requests_[index];
  }

 private:
  static constexpr int capacity = 128;

  int count_ = 0;
  Request* requests_[capacity];
  MPI_Request handles_[capacity];  ///< the host's
};

}  // namespace tutti::mpi
