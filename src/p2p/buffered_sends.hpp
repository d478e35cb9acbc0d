#pragma once

#include <cstdint>
#include <set>
#include <utility>

namespace tutti::p2p {

/// The buffered sends whose copies are still under way, by the buffer that the program has attached for them. A buffer
/// is known by its context, and the process's by 0.
class BufferedSends {
 public:
  /// The buffer, and the send's number from 1.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  void attach(std::uint64_t context) { contexts_with_buffers_.insert(context); }
  void detach(std::uint64_t context) { contexts_with_buffers_.erase(context); }
  bool has_own_buffer(std::uint64_t context) const { return contexts_with_buffers_.contains(context); }

  Key add(std::uint64_t context) { return *pending_.emplace(has_own_buffer(context) ? context : 0, ++added_).first; }
  void remove(Key send) { pending_.erase(send); }

  /// Stands for the sends that have used this buffer so far.
  Key mark(std::uint64_t buffer) const { return {buffer, added_}; }
  bool have_ended(Key mark) const { return pending_.lower_bound({mark.first, 0}) == pending_.upper_bound(mark); }

 private:
  std::set<std::uint64_t> contexts_with_buffers_;
  std::set<Key> pending_;
  std::uint64_t added_ = 0;
};

}  // namespace tutti::p2p
