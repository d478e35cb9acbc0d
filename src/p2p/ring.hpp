#pragma once

#include <algorithm>

#include "kernels/copy.hpp"
#include "p2p/record.hpp"

// A queue of records from one rank to another. The reader polls the flag of the next record, which is derived from its
// position, so a short message costs one cache line. A record that starts near the end runs on into spare room behind
// the ring, and is never split.
namespace tutti::p2p {

/// One ring's place in shared memory.
struct Ring {
  static constexpr std::size_t head_bytes = 2 * line_bytes;

  /// How far ahead both ends prefetch.
  static constexpr std::size_t prefetch_bytes = 8 * line_bytes;
  /// A reader that waits polls as many lines as its last record had, up to this length, so that they come together.
  static constexpr std::size_t most_polled_length = 8 * line_bytes;

  static constexpr std::size_t most_length(std::size_t capacity) { return std::min(capacity / 8, 32 * kib); }
  static constexpr std::size_t bytes_for(std::size_t capacity) { return head_bytes + capacity + most_length(capacity); }
  static std::uint32_t flag_at(std::uint64_t position) { return static_cast<std::uint32_t>(position) | 1; }

  /// Up to where the reader has said that it is done. Positions count bytes, and do not wrap.
  std::atomic<std::uint64_t>& read_position() const {
    return *reinterpret_cast<std::atomic<std::uint64_t>*>(records - head_bytes);
  }
  Record* at(std::uint64_t position) const { return reinterpret_cast<Record*>(records + (position & mask)); }

  std::byte* records = nullptr;
  std::uint64_t mask = 0;  ///< one less than the capacity, which is a power of two
};

class RingWriter {
 public:
  RingWriter() = default;
  explicit RingWriter(Ring ring) : ring_(ring) {}

  explicit operator bool() const { return ring_.records != nullptr; }

  /// Null if the ring is full.
  [[gnu::always_inline]] Record* reserve(std::size_t length) {
    // The line behind the record must be free too.
    const std::uint64_t end = position_ + Record::bytes_for(length);
    if (end >= limit_) [[unlikely]] {
      refresh_limit();
      if (end >= limit_) return nullptr;
    }
    // A reader that keeps up takes these lines early. Stores would fetch them back one after the other.
    if (length > Record::inline_bytes && length <= Ring::most_polled_length) {
      for (std::uint64_t line = position_ + line_bytes; line <= end; line += line_bytes)
        prefetch_for_writing(ring_.at(line));
    }
    return ring_.at(position_);
  }

  [[gnu::always_inline]] void commit(Record& record, std::size_t length) {
    const std::uint64_t position = position_;
    const std::uint64_t next = position_ = position + Record::bytes_for(length);
    // For one lap after a long payload, the next header's line may hold data that looks like its flag.
    if (length > Record::inline_bytes) {
      holds_data_until_ = next + ring_.mask + 1;
      if (length > Ring::most_polled_length) claim_until_ = next + 2 * (next - position);
    }
    if (next < holds_data_until_) ring_.at(next)->flag.store(0, std::memory_order_relaxed);
    record.flag.store(Ring::flag_at(position), std::memory_order_release);
    prefetch_for_writing(ring_.at(next + 2 * line_bytes));
    prefetch_for_writing(ring_.at(next + Ring::prefetch_bytes));
    // A stream of records of several lines needs as many new lines for each. Longer ones have `claim_ahead`.
    if (length <= Record::inline_bytes || length > Ring::most_polled_length) return;
    for (std::uint64_t line = position; line < next; line += line_bytes)
      prefetch_for_writing(ring_.at(line + (next - position) + 2 * Ring::prefetch_bytes));
  }

  /// Takes some of the lines that the next records will need out of the reader's cache, for which a write would
  /// otherwise have to wait. False if enough have been.
  bool claim_ahead() {
    constexpr std::size_t step_bytes = 8 * line_bytes;
    // The reader polls the first.
    claimed_ = std::max(claimed_, position_ + line_bytes);
    if (claimed_ >= claim_until_) return false;
    if (claimed_ + step_bytes > limit_) refresh_limit();
    const std::uint64_t end = std::min({claimed_ + step_bytes, claim_until_, limit_});
    // The next record may run on behind the ring.
    std::byte* next = reinterpret_cast<std::byte*>(ring_.at(position_));
    const std::size_t most_bytes = Ring::most_length(ring_.mask + 1);
    const bool has_room = claimed_ < end;
    for (; claimed_ < end; claimed_ += line_bytes) {
      const std::uint64_t ahead = claimed_ - position_;
      prefetch_for_writing(2 * ahead < claim_until_ - position_ && ahead < most_bytes ? static_cast<void*>(next + ahead)
                                                                                      : ring_.at(claimed_));
    }
    return has_room;
  }

  /// It may be true for a while after the reader has caught up.
  bool has_unread() const { return ring_.read_position().load(std::memory_order_relaxed) != position_; }

 private:
  void refresh_limit() { limit_ = ring_.read_position().load(std::memory_order_acquire) + ring_.mask + 1; }

  Ring ring_;
  std::uint64_t position_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t claimed_ = 0;
  std::uint64_t claim_until_ = 0;
  std::uint64_t holds_data_until_ = 0;
};

class RingReader {
 public:
  RingReader() = default;
  RingReader(Ring ring, int its_sender) : sender(its_sender), next_(ring.at(0)), ring_(ring) {}

  /// The next record, or null.
  [[gnu::always_inline]] Record* peek() const {
    return next_->flag.load(std::memory_order_acquire) == flag_ ? next_ : nullptr;
  }

  /// Gives that record up. The writer is told in batches.
  [[gnu::always_inline]] void pop(std::size_t length) {
    last_length_ = length;
    position_ += Record::bytes_for(length);
    next_ = ring_.at(position_);
    flag_ = Ring::flag_at(position_);
    // A reader that is behind would otherwise miss the cache once for each record.
    if (++streak_ % 4 == 2) prefetch_records();
    if (position_ >= publication_due_) [[unlikely]]
      publish();
  }

  /// For a reader that has peeked in vain.
  [[gnu::always_inline]] void idle() {
    streak_ = 0;
    if (last_length_ <= Record::inline_bytes || last_length_ > Ring::most_polled_length) return;
    for (std::size_t at = 0; at < last_length_; at += line_bytes) __builtin_prefetch(next_->payload(last_length_) + at);
  }

  void publish() {
    ring_.read_position().store(position_, std::memory_order_release);
    publication_due_ = position_ + ring_.mask / 8;
  }

  int sender = 0;

 private:
  [[gnu::always_inline]] void prefetch_records() {
    for (std::size_t ahead = 0; ahead < Ring::prefetch_bytes; ahead += line_bytes)
      __builtin_prefetch(ring_.at(position_ + ahead));
  }

  unsigned streak_ = 0;  ///< records since the reader last had to wait
  std::uint32_t flag_ = Ring::flag_at(0);
  Record* next_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t publication_due_ = 0;
  std::size_t last_length_ = 0;
  Ring ring_;
};

}  // namespace tutti::p2p
