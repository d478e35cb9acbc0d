#include "profile/tally.hpp"

#include <algorithm>

namespace tutti::profile {

void Row::blame(int rank, Ticks waited) {
  waiting += waited;
  if (const auto known = std::ranges::find(blamed, rank, &Blame::rank); known != blamed.end()) {
    known->time += waited;
  } else if (blamed.size() < most_blamed) {
    blamed.push_back({rank, waited});
  } else if (Blame& least = *std::ranges::min_element(blamed, {}, &Blame::time); least.time < waited) {
    least = {rank, waited};
  }
}

Row& Tally::find(Key key) {
  if (const auto known = rows_.find(key); known != rows_.end()) return known->second;
  const std::scoped_lock lock(mutex);
  if (rows_.size() >= most_rows) key = {0, key.function(), key.min_bytes(), key.path(), 0};
  return rows_.try_emplace(key, Row{key}).first->second;
}

}  // namespace tutti::profile
