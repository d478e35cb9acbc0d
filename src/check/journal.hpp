#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "base/arithmetic.hpp"
#include "check/cell.hpp"
#include "check/snapshot.hpp"

namespace tutti::check {

using Clock = std::chrono::steady_clock;

/// By then a call has noticed all that has happened before it began, and the MPI has buffered what it is going to.
inline constexpr std::chrono::seconds ripe_wait(1);

/// A rank's record of its calls, in its node's shared memory, so that other ranks can read it while this one computes
/// or is blocked in the MPI. It starts as zeroed memory. Others read it only after a mismatch or a long wait, so its
/// lines stay in the owner's cache. The fields are described in Snapshot.
struct alignas(4 * kib) Journal {
  /// The **trail** is a ring of the latest collective calls.
  static constexpr std::size_t trail_length = 128;

  /// Copies the journal, with at most `most_records` of its trail.
  Snapshot take_snapshot(std::size_t most_records = trail_length) const;

  /// It changes whenever a snapshot would.
  std::uint64_t version() const { return records + stall.version() + 2 * wait.version() + has_ripe_wait(); }
  bool has_ripe_wait() const { return Clock::now() >= wait_start.load() + ripe_wait; }

  std::atomic<int> rank;
  std::atomic<int> comm_rank;
  std::atomic<Site> latest_call;
  std::atomic<std::size_t> records;
  std::atomic<std::size_t> positions_used;
  std::atomic<std::size_t> modules_used;
  std::atomic<std::size_t> exchanges_used;
  Cell<Stall> stall;
  Cell<Record> failed_call;
  std::array<Cell<Record>, trail_length> trail;
  std::array<Cell<Position>, 4096> positions;
  std::array<Cell<Module>, 256> modules;
  std::array<Cell<Exchange>, 1024> exchanges;
  std::atomic<Clock::time_point> wait_start;
  BytesCell<2 * mib> wait;
};

/// Writes a rank's journal. Thread-safe if `is_threaded`.
class JournalWriter {
 public:
  JournalWriter(Journal& journal, bool is_threaded) : journal_(journal), is_threaded_(is_threaded) {}

  /// Records the latest MPI call of any kind.
  [[gnu::always_inline]] void show(Site latest_call) {
    if (latest_call.is_current) note_module(latest_call.address);
    journal_.latest_call.store(latest_call, std::memory_order_relaxed);
  }

  /// Appends a collective call to the trail.
  [[gnu::always_inline]] void add(const Record& record) {
    const auto lock = lock_if_threaded();
    const std::size_t count = journal_.records.load(std::memory_order_relaxed);
    journal_.trail[count % Journal::trail_length].store(record);
    journal_.records.store(count + 1, std::memory_order_release);
  }

  /// Allocates the journal's entry for a communicator, or returns null if there is no room. One thread writes an entry
  /// at a time.
  Cell<Position>* take_position();
  /// Frees a communicator's entry, which stays readable for a while.
  void leave_position(Cell<Position>* position);

  /// Records that this thread waits in the call, with a backtrace of its current MPI call. A default Record clears
  /// that.
  void stall(const Record& awaited, bool is_only_thread);

  /// Shows the wait of the rank's only thread, until `end_wait`.
  void show(const Wait& wait, Clock::time_point start);
  void end_wait() { journal_.wait.store({}); }

  /// A backtrace of this thread, from the caller of the function that has this call site.
  Callers callers_of(Site site);

  /// Records a call whose fingerprints differ between the ranks. Only the first such call is kept.
  void record_failure(const Record& record, int comm_rank, std::span<const Exchange> exchanges);

 private:
  std::unique_lock<std::mutex> lock_if_threaded() {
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
