#pragma once

#include <array>

#include "mpi/face/registry.hpp"

namespace tutti::mpi {

struct Request;

/// The buffers of receives, by their start. The standard forbids pending receives to share one, but benchmarks of
/// bandwidth post a whole window into the same, where each envelope would overwrite the one before.
class Landings {
 public:
  struct Entry {
    const std::byte* start = nullptr;
    std::size_t users = 0;
    Request* first = nullptr;  ///< the one whose envelope lands in the buffer, while it is there
  };

  /// Null if another buffer has its place, and it goes unnoticed.
  Entry* enter(const std::byte* start, Request& request) {
    Entry& entry = entries_[hash_of(start) >> (64 - bits)];
    if (entry.users == 0) entry = {start, 0, &request};
    if (entry.start != start) return nullptr;
    ++entry.users;
    return &entry;
  }

  static void leave(Entry& entry, const Request& request) {
    --entry.users;
    if (entry.first == &request) entry.first = nullptr;
  }

 private:
  static constexpr int bits = 8;

  std::array<Entry, 1U << bits> entries_{};
};

}  // namespace tutti::mpi
