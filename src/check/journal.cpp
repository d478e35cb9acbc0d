#include "check/journal.hpp"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/serialization.hpp"

namespace tutti::check {
namespace {

/// The positions of this many freed communicators stay in the journal.
constexpr std::size_t remembered_positions = 64;

template <class Value, std::size_t capacity>
std::vector<Value> load_cells(const std::array<Cell<Value>, capacity>& cells, std::size_t first, std::size_t end) {
  std::vector<Value> values;
  for (std::size_t i = first; i < end; ++i) {
    if (const std::optional<Value> value = cells[i % capacity].load()) values.push_back(*value);
  }
  return values;
}

/// The return addresses of this thread's stack that follow `site`.
Callers unwind_from(std::uint64_t site) {
  struct Walk {
    std::uint64_t site;
    Callers callers{};
    int count = -1;
  } walk{site};
  const auto step = [](_Unwind_Context* frame, void* data) {
    auto& state = *static_cast<Walk*>(data);
    const std::uint64_t address = _Unwind_GetIP(frame);
    if (state.count >= 0) state.callers[state.count++] = address;
    if (state.count < 0 && address == state.site) state.count = 0;
    return state.count < std::ssize(state.callers) ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &walk);
  return walk.callers;
}

}  // namespace

Snapshot Journal::take_snapshot(std::size_t most_records) const {
  Snapshot made;
  const std::uint64_t waits_version = stall.version() + wait.version();
  made.head = {rank, 0, latest_call, stall.load().value_or(Stall{}), failed_call.load().value_or(Record{})};
  made.positions = load_cells(positions, 0, positions_used);
  const std::vector<std::byte> shown = has_ripe_wait() ? wait.load() : std::vector<std::byte>();
  if (stall.version() + wait.version() != waits_version) {
    made.head.stall = {};
  } else if (std::span bytes(shown); !bytes.empty()) {
    take(bytes, made.wait.head, made.wait.needs, made.wait.pending, made.wait.comms, made.wait.counts);
  }
  const std::size_t end = records;
  made.trail = load_cells(trail, end - std::min(end, most_records), end);
  if (made.head.failed_call.comm != 0) {
    made.head.comm_rank = comm_rank;
    made.exchanges = load_cells(exchanges, 0, exchanges_used);
  }
  made.modules = load_cells(modules, 0, modules_used);
  return made;
}

Cell<Position>* JournalWriter::take_position() {
  const auto lock = lock_if_threaded();
  const bool is_full = journal_.positions_used == journal_.positions.size();
  if (left_positions_.size() <= (is_full ? 0 : remembered_positions))
    return is_full ? nullptr : &journal_.positions[journal_.positions_used++];
  Cell<Position>* position = left_positions_.front();
  left_positions_.pop_front();
  return position;
}

void JournalWriter::leave_position(Cell<Position>* position) {
  const auto lock = lock_if_threaded();
  left_positions_.push_back(position);
}

Callers JournalWriter::callers_of(Site site) {
  const Callers callers = unwind_from(site.address);
  for (const std::uint64_t caller : callers) {
    if (caller != 0) note_module(caller);
  }
  return callers;
}

void JournalWriter::show(const Wait& wait, Clock::time_point start) {
  std::vector<std::byte> bytes;
  append(bytes, wait.head, wait.needs, wait.pending, wait.comms, wait.counts);
  journal_.wait_start = start;
  journal_.wait.store(bytes);
}

void JournalWriter::stall(const Record& awaited, bool is_only_thread) {
  Stall made{.awaited = awaited, .is_only_thread = is_only_thread};
  if (awaited.comm != 0) made.callers = callers_of(awaited.site);
  const auto lock = lock_if_threaded();
  journal_.stall.store(made);
}

void JournalWriter::record_failure(const Record& record, int comm_rank, std::span<const Exchange> exchanges) {
  const auto lock = lock_if_threaded();
  if (journal_.failed_call.version() != 0) return;
  if (exchanges.size() > journal_.exchanges.size()) exchanges = exchanges.first(journal_.exchanges.size());
  for (std::size_t peer = 0; peer < exchanges.size(); ++peer) journal_.exchanges[peer].store(exchanges[peer]);
  journal_.exchanges_used = exchanges.size();
  journal_.comm_rank = comm_rank;
  journal_.failed_call.store(record);
}

void JournalWriter::find_module(std::uint64_t address) {
  // Always locks, since a thread that violates the program's thread level comes here too.
  const std::lock_guard lock(mutex_);
  const auto holds = [&](const Range& range) { return address - range.start < range.bytes; };
  if (const auto known = std::find_if(modules_.begin(), modules_.end(), holds); known != modules_.end()) {
    last_module_ = &*known;
    return;
  }
  const Module module = module_at(address);
  if (module.start == module.end) return;
  last_module_ = &modules_.emplace_back(Range{module.start, module.end - module.start});
  if (const std::size_t used = journal_.modules_used; used < journal_.modules.size()) {
    journal_.modules[used].store(module);
    journal_.modules_used = used + 1;
  }
}

}  // namespace tutti::check
