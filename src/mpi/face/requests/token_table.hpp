#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "mpi/face/registry.hpp"
#include "mpi/face/requests/request.hpp"

namespace tutti::mpi {

/// Finds a request by its token. Most handles that it is asked for are the host's, so a miss is as cheap as a hit. One
/// thread adds at a time, and any may search meanwhile.
class TokenTable {
 public:
  Request* find(MPI_Request handle) const {
    const Table& table = *current_.load(std::memory_order_acquire);
    for (std::size_t place = hash_of(handle) >> 32;; ++place) {
      const Entry& entry = table[place & (table.size() - 1)];
      Request* request = entry.request.load(std::memory_order_acquire);
      if (request == nullptr || entry.token == handle) return request;
    }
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
    MPI_Request token{};
    std::atomic<Request*> request = nullptr;
  };
  using Table = std::vector<Entry>;

  static void insert(Table& table, MPI_Request token, Request& request) {
    std::size_t place = hash_of(token) >> 32;
    while (table[place & (table.size() - 1)].request != nullptr) ++place;
    Entry& entry = table[place & (table.size() - 1)];
    entry.token = token;
    entry.request.store(&request, std::memory_order_release);
  }

  std::deque<Table> tables_;  ///< the old ones stay for those who are searching them
  std::atomic<const Table*> current_ = &tables_.emplace_back(64);
  std::size_t count_ = 0;
};

}  // namespace tutti::mpi
