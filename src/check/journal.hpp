#pragma once

#include <deque>
#include <mutex>

#include "base/arithmetic.hpp"
#include "check/cell.hpp"
#include "check/snapshot.hpp"

namespace tutti::check {

/// What a rank shows the others of its node, so that they can speak for it while it computes or is blocked in the host.
/// It starts as zeroed memory. Nobody reads it during a call that goes well, so writing it costs no cache miss.
struct alignas(4 * kib) Journal {
  static constexpr std::size_t trail_length = 128;

  /// `most_records` limits the trail.
  Snapshot take_snapshot(std::size_t most_records = trail_length) const;

  std::atomic<int> rank;
  std::atomic<int> own_place;
  std::atomic<Site> presence;
  std::atomic<std::size_t> records;
  std::atomic<std::size_t> positions_used;
  std::atomic<std::size_t> modules_used;
  std::atomic<std::size_t> exhibit_length;
  Cell<Stall> stall;
  Cell<Record> accused;
  std::array<Cell<Record>, trail_length> trail;
  std::array<Cell<Position>, 4096> positions;
  std::array<Cell<Module>, 64> modules;
  std::array<Cell<Exchange>, 1024> exhibit;
};

/// Writes a rank's journal. Thread-safe if it is told so.
class JournalWriter {
 public:
  JournalWriter(Journal& journal, bool is_threaded) : journal_(journal), is_threaded_(is_threaded) {}

  [[gnu::always_inline]] void show(Site presence) {
    if (presence.is_current) note_module(presence.address);
    journal_.presence.store(presence, std::memory_order_relaxed);
  }

  /// Adds a call to the trail.
  [[gnu::always_inline]] void add(const Record& record) {
    const auto turn = take_turn();
    const std::size_t count = journal_.records.load(std::memory_order_relaxed);
    journal_.trail[count % Journal::trail_length].store(record);
    journal_.records.store(count + 1, std::memory_order_release);
  }

  /// Null if there is no room. One thread writes a position at a time.
  Cell<Position>* take_position();
  /// It stays on show for a while.
  void leave_position(Cell<Position>* position);

  /// Shows that this thread waits in the call, with the callers of its current one. A default Record ends that.
  void stall(const Record& awaited, bool is_only_thread);

  /// Keeps the first call whose vote has failed.
  void record_failure(const Record& record, int own_place, std::span<const Exchange> exchanges);

 private:
  std::unique_lock<std::mutex> take_turn() {
    return is_threaded_ ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  }

  void note_module(std::uint64_t address) {
    const Range* last = last_module_.load(std::memory_order_acquire);
    if (address - last->start >= last->bytes) find_module(address);
  }
  void find_module(std::uint64_t address);

  struct Range {
    std::uint64_t start;
    std::uint64_t bytes;
  };

  Journal& journal_;
  bool is_threaded_;
  std::mutex mutex_;
  std::deque<Cell<Position>*> left_positions_;
  std::deque<Range> modules_ = {{0, 0}};
  std::atomic<const Range*> last_module_ = &modules_.front();
};

}  // namespace tutti::check
