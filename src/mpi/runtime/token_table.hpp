#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "native/registry.hpp"
#include "progress/operation.hpp"

namespace tutti::mpi {

/// A request of Tutti's.
struct Request {
  std::atomic<RequestHandle> token = abi.null_request;
  bool is_token_complete = false;  ///< in the eyes of the MPI
  progress::Owned<> operation;     ///< null while the program does not hold the token

  bool is_started() const { return operation && operation->state != progress::Operation::State::inactive; }
};

/// Finds a request by its token. Most handles that it is asked for are the MPI's, so a miss is as cheap as a hit. One
/// thread adds at a time, and any may search meanwhile.
class TokenTable {
 public:
  Request* find(RequestHandle handle) const {
    Request* request =
        entry_for(*current_.load(std::memory_order_acquire), handle).request.load(std::memory_order_acquire);
    // The MPI may have freed a token, and given its handle to a request of its own.
    return request != nullptr && request->token.load(std::memory_order_relaxed) == handle ? request : nullptr;
  }

  void add(Request& request) {
    if (Table& old = tables_.back(); 4 * ++count_ > old.size()) {
      Table& longer = tables_.emplace_back(2 * old.size());
      for (const Entry& entry : old) {
        if (Request* known = entry.request) insert(longer, entry.token, *known);
      }
      current_.store(&longer, std::memory_order_release);
    }
    insert(tables_.back(), request.token, request);
  }

 private:
  struct Entry {
    std::atomic<RequestHandle> token;
    std::atomic<Request*> request = nullptr;
  };

  using Table = std::vector<Entry>;

  /// Where the token is, or would go.
  static Entry& entry_for(Table& table, RequestHandle token) {
    for (std::size_t place = hash_of(token.word) >> 32;; ++place) {
      Entry& entry = table[place & (table.size() - 1)];
      if (entry.request.load(std::memory_order_acquire) == nullptr ||
          entry.token.load(std::memory_order_relaxed) == token)
        return entry;
    }
  }

  static void insert(Table& table, RequestHandle token, Request& request) {
    Entry& entry = entry_for(table, token);
    entry.token.store(token, std::memory_order_relaxed);
    entry.request.store(&request, std::memory_order_release);
  }

  std::deque<Table> tables_;  ///< the old ones stay for the threads that are searching them
  std::atomic<Table*> current_ = &tables_.emplace_back(64);
  std::size_t count_ = 0;
};

}  // namespace tutti::mpi
