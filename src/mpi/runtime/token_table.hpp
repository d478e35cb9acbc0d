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
  Request* next_spare = nullptr;

  bool is_started() const { return operation && operation->state != progress::Operation::State::inactive; }
};

/// Finds a request by its token. Most handles that it is asked for are the MPI's, so a miss is as cheap as a hit. One
/// thread adds at a time, and any may search meanwhile.
class TokenTable {
 public:
  [[gnu::always_inline]] Request* find(RequestHandle handle) const {
    Request* request =
        entry_for(*current_.load(std::memory_order_acquire), handle).request.load(std::memory_order_acquire);
    // The MPI may have freed a token, and given its handle to a request of its own.
    return request != nullptr && request->token.load(std::memory_order_relaxed) == handle ? request : nullptr;
  }

  void add(Request& request) {
    count_ += static_cast<std::size_t>(entry_for(tables_.back(), request.token).request == nullptr);
    if (Table& old = tables_.back(); 4 * count_ > old.mask) {
      Table& longer = tables_.emplace_back(2 * old.entries.size());
      for (const Entry& entry : old.entries) {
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

  struct Table {
    explicit Table(std::size_t size) : mask(size - 1), entries(size) {}
    std::size_t mask;
    std::vector<Entry> entries;
  };

  /// Where the token is, or would go.
  [[gnu::always_inline]] static Entry& entry_for(Table& table, RequestHandle token) {
    for (std::size_t place = hash_of(token.word) >> 32;; ++place) {
      Entry& entry = table.entries[place & table.mask];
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
