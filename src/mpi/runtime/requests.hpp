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

  bool has_spare() const {
    return spares_ != nullptr && spares_->token.load(std::memory_order_relaxed) != abi.null_request;
  }

  /// Gives the operation a request, for which there has to be a spare token.
  [[gnu::always_inline]] RequestHandle add(progress::Owned<> operation) {
    Request& request = *spares_;
    spares_ = request.next_spare;
    request.operation = std::move(operation);
    live_.store(live_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    return request.token.load(std::memory_order_relaxed);
  }

  /// Ends a request, and returns its operation.
  [[gnu::always_inline]] progress::Owned<> take(Request& request) {
    request.next_spare = std::exchange(spares_, &request);
    live_.store(live_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    return std::move(request.operation);
  }

  /// Ends a request. Its operation becomes an orphan if it is active.
  void remove(Request& request);

  template <class Visit>
  void for_each_started(Visit visit) const {
    for (const Request& request : all_) {
      if (request.is_started()) visit(*request.operation);
    }
  }

  /// Frees the spare tokens, before the MPI finalizes. The program may still free the others.
  void close();

  // The caller of these two holds no lock, since a callback of the program's may hold the MPI's and wait for Tutti's.

  /// Throws Error.
  void make_spare();
  /// Gives surplus tokens back to the MPI, which may have room for only so many requests.
  void trim_spares() {
    if (tokens_made_.load(std::memory_order_relaxed) > most_spares + live_.load(std::memory_order_relaxed))
      free_surplus();
  }

  // These need no lock. They are all that the threads of a session touch, which may be many even if the world's thread
  // level allows one.

  /// Null for a request of the MPI's.
  Request* find(RequestHandle handle) const { return tokens_.find(handle); }

  /// Whether every call on requests can go straight to the MPI.
  bool is_idle() const { return live_.load(std::memory_order_relaxed) == 0 && !progress_.has_polled_orphans(); }

 private:
  /// MPICH 4.0 has room for 262,144 requests.
  static constexpr std::size_t most_spares = 49'152;

  void free_surplus();

  progress::Progress& progress_;
  std::atomic<std::size_t> live_ = 0;
  std::atomic<std::size_t> tokens_made_ = 0;  ///< the live ones and the spares
  std::deque<Request> all_;
  std::vector<Request*> without_token_;
  Request* spares_ = nullptr;
  TokenTable tokens_;
};

}  // namespace tutti::mpi
