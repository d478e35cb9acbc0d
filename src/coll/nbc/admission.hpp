#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>

#include "base/arithmetic.hpp"
#include "base/function_ref.hpp"

namespace tutti {

/// Caps the memory that a nonblocking engine's pending calls hold in send copies. All ranks must pass the same calls on
/// to the MPI, yet no rank may wait as it starts a call, and each knows of different completions. So the first rank to
/// reach a call decides for all, in a log that they share.
class Admission {
 public:
  /// For all of a rank's nonblocking calls.
  static constexpr std::size_t cap_bytes = 16 * mib;

  /// The decisions, as alternating runs of admitted and of refused calls. Each word has the last call of its run so
  /// far, and in its lowest bit whether the run has ended. The log starts as zeros.
  using Log = std::array<std::atomic<std::uint64_t>, 64>;

  /// This rank's own knowledge, from which it decides if it is the first.
  struct View {
    std::uint64_t started;   ///< the nonblocking engine's latest call
    std::size_t room_bytes;  ///< what this rank's other nonblocking engines leave of the cap
    FunctionRef<bool(std::uint64_t call)> have_all_finished;
  };

  explicit Admission(Log& log) : log_(log) {}

  /// Whether the next call, for which a rank needs at most `bytes`, runs on the nonblocking engine. The same on all
  /// ranks.
  bool admits(std::size_t bytes, const View& view);

  /// The memory that any rank may still hold for the admitted calls, as of this rank's last check.
  std::size_t charged_bytes() const { return charged_bytes_ + recent_bytes_; }

  /// Drops the charges of calls that all ranks have finished, until `bytes` more fit. False if they do not.
  bool make_room(std::size_t bytes, const View& view);

 private:
  /// The memory of the calls after the previous Charge, up to `call`.
  struct Charge {
    std::uint64_t call;
    std::size_t bytes;
  };

  bool agree(bool own_verdict);

  Log& log_;
  std::uint64_t asked_ = 0;  ///< calls so far, admitted or not
  std::uint64_t run_ = 0;    ///< an even number for a run of admitted calls
  std::uint64_t run_start_ = 0;
  bool admits_small_ = true;
  std::deque<Charge> charges_;
  std::size_t charged_bytes_ = 0;
  std::size_t recent_bytes_ = 0;  ///< not yet among the charges
};

}  // namespace tutti
