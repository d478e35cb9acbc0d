#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/collective.hpp"

// What a profile holds. docs/formats.md describes each field.

namespace tutti::profile {

/// The waiting that one rank has caused.
struct Lateness {
  int rank = 0;
  double seconds = 0;
};

struct Site {
  std::string module;
  std::uint64_t offset = 0;
  std::string place;   ///< "FILE:LINE", or else "MODULE+0xOFFSET"
  std::string caller;  ///< may be empty
};

/// Calls of one kind and size from one site, summed over the ranks.
struct Entry {
  std::string function;
  std::string kind;  ///< "collective", "start", "message", "completion" or "other"
  int communicator_ranks = 0;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;
  Site site;
  std::string algorithm;  ///< may be empty
  std::string reason;     ///< why the algorithm is "host", the MPI
  bool between_nodes = false;

  std::uint64_t calls = 0;
  double bytes = 0;
  double seconds = 0;
  double compared_seconds = 0;  ///< of the calls for which it is known who was late
  double waiting_seconds = 0;   ///< scaled from those to all calls
  std::vector<Lateness> late_ranks;

  double working_seconds() const { return seconds - waiting_seconds; }

  /// The collective, if these are blocking collective calls among several ranks.
  std::optional<Collective> blocking_collective() const;
};

struct Rank {
  std::string host;
  double run_seconds = 0;
  double mpi_seconds = 0;  ///< of its busiest thread
  double waiting_seconds = 0;
  double caused_seconds = 0;  ///< that other ranks have waited for this one
  std::uint64_t compared_calls = 0;
  std::uint64_t late_calls = 0;
};

/// The races against the MPI for one collective and range of sizes, over all communicators.
struct RaceOutcome {
  std::string collective;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;  ///< 0 if there is no limit
  bool between_nodes = false;
  std::uint64_t tutti_wins = 0;
  std::uint64_t mpi_wins = 0;
  double speed_up = 1;  ///< of Tutti over the MPI, as a geometric mean
};

struct Profile {
  std::string tutti_version;
  std::vector<std::string> command;
  std::string mpi;
  int nodes = 1;
  bool oversubscribed = false;
  bool tuned = false;
  std::map<std::string, std::string> settings;  ///< those that differ from their defaults
  std::vector<Rank> ranks;
  std::vector<Entry> entries;
  std::vector<RaceOutcome> races;

  /// Appends the ranks that follow this profile's, with their entries. Entries for the same calls are merged.
  void absorb(Profile later);

  /// Once the profile has all ranks: looks up the sites, adds up the waiting that each rank has caused, and puts the
  /// most expensive entries first.
  void complete();

  bool is_on(const std::string& setting) const { return settings.contains(setting) && settings.at(setting) == "on"; }
};

/// The whole run in a few numbers. Times are sums over the ranks, unless said.
struct Totals {
  explicit Totals(const Profile& profile);

  double elapsed_seconds = 0;  ///< of the longest rank
  double run_seconds = 0;
  double mpi_seconds = 0;
  double waiting_seconds = 0;
  /// No communication can make the run shorter than the longest time that a rank spends outside MPI.
  double most_gain = 1;
  int latest_rank = 0;  ///< that has caused the most waiting

  double share(double seconds) const { return run_seconds > 0 ? seconds / run_seconds : 0; }
};

}  // namespace tutti::profile
