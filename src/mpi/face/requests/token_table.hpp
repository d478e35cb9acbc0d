#pragma once

#include <vector>

#include "mpi/face/registry.hpp"
#include "mpi/face/requests/request.hpp"

namespace tutti::mpi {

/// Finds a request by its token. Most handles that it is asked for are the host's, so a miss is as cheap as a hit.
class TokenTable {
 public:
  Request* find(MPI_Request handle) const { return entries_[place_of(handle)].request; }

  void add(Request& request) {
    if (4 * ++count_ > entries_.size()) {
      for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
        if (entry.request != nullptr) entries_[place_of(entry.token)] = entry;
      }
    }
    entries_[place_of(request.token)] = {request.token, &request};
  }

 private:
  struct Entry {
    MPI_Request token{};
    Request* request = nullptr;
  };

  /// Where it is, or would go.
  std::size_t place_of(MPI_Request handle) const {
    const std::size_t mask = entries_.size() - 1;
    std::size_t place = hash_of(handle) >> 32 & mask;
    while (entries_[place].request != nullptr && entries_[place].token != handle) place = (place + 1) & mask;
    return place;
  }

  std::vector<Entry> entries_{64};
  std::size_t count_ = 0;
};

}  // namespace tutti::mpi
