#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/locator.hpp"
#include "profile/tally.hpp"

namespace tutti::profile {

inline constexpr std::string_view trace_mark = "tutti-trace";

/// A thread's longest calls. Each time it is full, it drops the shorter half and takes no more such.
class TraceBuffer {
 public:
  struct Call {
    Key key;
    Ticks entry;
    Ticks time;
    std::uint64_t bytes;
  };

  /// The share of one of this many threads.
  void set_threads(int threads);

  [[gnu::always_inline]] void add(const Call& call) {
    if (call.time < least_time_) return;
    calls_.push_back(call);
    if (calls_.size() == most_calls_) thin_out();
  }

  std::span<const Call> calls() const { return calls_; }

 private:
  void thin_out();

  Ticks least_time_ = INT64_MAX;
  std::size_t most_calls_ = 0;
  std::vector<Call> calls_;
};

/// The kept calls of some ranks.
struct Trace {
  struct Call {
    int rank;
    int thread;
    std::size_t function;
    std::size_t module;  ///< in `modules`
    std::uint64_t offset;
    std::int64_t entry_nanoseconds;
    std::int64_t nanoseconds;
    std::uint64_t bytes;
  };

  /// Returns its index.
  std::size_t add_module(const Module& module);
  void absorb(const Trace& other);

  /// In Chrome's Trace Event Format. `functions` has the names, and `hosts` is by rank.
  std::string to_json(std::span<const std::string_view> functions, std::span<const std::string> hosts,
                      Locator locator) const;

  std::vector<Module> modules;
  std::vector<Call> calls;
};

}  // namespace tutti::profile
