#pragma once

#include <array>

#include "native/registry.hpp"

namespace tutti::mpi {

class MessageOperation;

/// The buffers of pending receives, by their start. The standard forbids two to share one, but benchmarks of
/// bandwidth post a whole window into the same, where each stand-in would overwrite the one before.
class Landings {
 public:
  struct Entry {
    const std::byte* start = nullptr;
    std::size_t users = 0;
    MessageOperation* first = nullptr;  ///< the one whose stand-in lands in the buffer, while it is there
  };

  /// Null if other buffers have all its places, and it goes unnoticed.
  Entry* enter(const std::byte* start, MessageOperation& request) {
    Entry* found = nullptr;
    for (Entry& entry : sets_[hash_of(reinterpret_cast<Word>(start)) >> (64 - bits)]) {
      if (entry.users > 0 && entry.start == start) {
        ++entry.users;
        return &entry;
      }
      if (entry.users == 0) found = &entry;
    }
    if (found != nullptr) *found = {start, 1, &request};
    return found;
  }

  static void leave(Entry& entry, const MessageOperation& request) {
    --entry.users;
    if (entry.first == &request) entry.first = nullptr;
  }

 private:
  static constexpr int bits = 8;

  std::array<std::array<Entry, 4>, 1U << bits> sets_{};
};

}  // namespace tutti::mpi
