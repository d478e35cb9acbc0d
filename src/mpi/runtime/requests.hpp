#pragma once

#include <deque>

#include "mpi/runtime/token_table.hpp"
#include "native/request.hpp"
#include "progress/progress.hpp"

namespace tutti::mpi {

/// The requests that the program holds for Tutti's operations. Unless noted, the caller holds the progress lock.
///
/// Each handle, its **token**, is a generalized request of the MPI's, and so is valid in every language binding. Tutti
/// keeps its tokens from the MPI, and uses them again. Should one reach the MPI all the same, by a route that Tutti
/// cannot catch, its callbacks finish the operation before the MPI can report success.
class Requests {
 public:
  explicit Requests(progress::Progress& progress) : progress_(progress) {}

  /// Gives the operation a request. Throws Error.
  RequestHandle add(progress::Owned<> operation);

  /// Ends a request. Its operation becomes an orphan if it is active.
  void remove(Request& request);

  /// Frees all tokens, before the MPI finalizes.
  void close();

  // These need no lock. They are all that the threads of a session touch, which may be many even if the world's thread
  // level allows one.

  /// Null for a request of the MPI's.
  Request* find(RequestHandle handle) const { return tokens_.find(handle); }

  /// Whether every call on requests can go straight to the MPI.
  bool is_idle() const { return live_.load(std::memory_order_relaxed) == 0 && !progress_.has_polled_orphans(); }

 private:
  void make_token(Request& request);

  progress::Progress& progress_;
  std::atomic<std::size_t> live_ = 0;
  std::deque<Request> all_;
  std::vector<Request*> spares_;
  TokenTable tokens_;
};

}  // namespace tutti::mpi
