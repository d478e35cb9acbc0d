#pragma once

#include <map>
#include <optional>
#include <span>

#include "base/collective.hpp"
#include "coll/select/race.hpp"

namespace tutti {

/// How the ranks of a race start a trial together, and agree on its costs. A program may count on a collective not to
/// synchronise, so no rank waits long for another that may not be coming.
class TrialSync {
 public:
  enum class Start : std::uint8_t {
    together,
    cancelled,  ///< on all ranks, so there is no trial
    alone,      ///< this rank has stopped waiting, which the others may not know
  };

  /// `race` tells the communicator's races apart. Without `waits` it may return `alone` at once.
  virtual Start start(unsigned race, bool waits) = 0;

  /// Replaces each value by its maximum over the ranks, right after a start. Without `waits` this rank only gives its
  /// own.
  virtual void maximize(std::span<std::int64_t> values, bool waits) = 0;

 protected:
  ~TrialSync() = default;
};

/// One communicator's races, in which the MPI's own collective challenges Tutti's. The cost of a trial is the time from
/// the last rank's arrival until the last leaves, so imbalance does not count.
class MpiRaces {
 public:
  /// Blocks below 64 bytes, those of each further power of two, and all from 16 MiB on.
  static constexpr std::size_t size_classes = 20;
  static constexpr std::size_t count = collective_count * size_classes;

  /// Whether a rank can finish the collective before another has come.
  static constexpr bool lets_run_ahead(Collective collective) {
    return has_root(collective) || collective == Collective::scan || collective == Collective::exscan;
  }

  /// Otherwise the collective has only the first class. Programs name more room than a root sends, which a team
  /// tolerates, and their ranks must still take the same side.
  static constexpr bool tells_sizes_apart(Collective collective, bool spans_nodes) {
    return has_equal_blocks(collective) && (spans_nodes || !lets_run_ahead(collective));
  }

  [[gnu::always_inline]] std::size_t number_of(Collective collective, std::size_t block_bytes) const {
    const std::size_t size_class = std::min<std::size_t>(std::bit_width(block_bytes | 63) - 6, size_classes - 1);
    return index_of(collective) * size_classes + (tells_sizes_apart(collective, spans_nodes_) ? size_class : 0);
  }
  static std::size_t least_bytes_of(std::size_t number) {
    return number % size_classes == 0 ? 0 : std::size_t{32} << number % size_classes;
  }

  /// With `starts_on_mpi`, the MPI has every call until it has lost a race.
  explicit MpiRaces(bool spans_nodes, bool starts_on_mpi = false);

  [[gnu::always_inline]] Race& operator[](std::size_t number) { return races_[number]; }

  /// Who runs a call.
  struct Turn {
    bool is_mpis = false;
    std::int64_t* cost = nullptr;    ///< in a trial, where to put `RaceCosts::of_call`
    std::optional<double> speed_up;  ///< of Tutti over the MPI, if the race has just been decided
  };

  /// For a call whose race is on. Collective.
  Turn take_turn(std::size_t number, TrialSync& sync);

 private:
  struct Trials {
    RaceCosts costs;
    bool is_void = false;  ///< a rank has started one alone
  };

  bool is_short(std::size_t number) const;
  Turn decide(std::size_t number, unsigned trial_count, TrialSync& sync);

  std::array<Race, count> races_;
  bool spans_nodes_;
  bool starts_on_mpi_;
  std::map<std::size_t, Trials> trials_;  ///< of the races that have begun
};

}  // namespace tutti
