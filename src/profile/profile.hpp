#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "base/locator.hpp"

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

/// What a rank has sent one peer in messages, neighbourhood collectives, Alltoallv and Alltoallw.
struct Flow {
  int rank = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct Rank {
  static constexpr std::size_t most_flows = 64;

  std::string host;
  double run_seconds = 0;
  double mpi_seconds = 0;  ///< of its busiest thread
  double waiting_seconds = 0;
  double caused_seconds = 0;  ///< that other ranks have waited for this one
  std::uint64_t compared_calls = 0;
  std::uint64_t late_calls = 0;
  int threads = 0;              ///< the most that the program was seen to have; 0 if not known
  std::string cpus;             ///< its affinity mask, such as "0-3,8"
  double cpu_wait_seconds = 0;  ///< for which its main thread could have run, and had no CPU
  std::vector<Flow> sent;       ///< the largest
  double interval_seconds = 0;
  std::vector<int> mpi_percentages;  ///< of consecutive intervals, on its busiest thread

  double outside_seconds() const { return run_seconds - mpi_seconds; }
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
  bool partial = false;                         ///< the job has not come to its end
  std::map<std::string, std::string> settings;  ///< those that differ from their defaults
  std::vector<Rank> ranks;
  std::vector<Entry> entries;
  std::vector<RaceOutcome> races;

  /// Appends the ranks that follow this profile's, with their entries. Entries for the same calls are merged.
  void absorb(Profile later);

  /// Once the profile has all ranks: looks up the sites, adds up the waiting that each rank has caused, and puts the
  /// most expensive entries first.
  void complete(Locator locator);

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
  // The efficiencies that the POP Centre of Excellence defines. Their product is the parallel efficiency.
  double load_balance = 1;
  double communication_efficiency = 1;
  int latest_rank = 0;  ///< that has caused the most waiting

  double share(double seconds) const { return run_seconds > 0 ? seconds / run_seconds : 0; }
};

}  // namespace tutti::profile
