#include "report/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/arithmetic.hpp"
#include "launch/words.hpp"
#include "profile/wording.hpp"
#include "report/partition.hpp"

namespace tutti::tools {
namespace {

using profile::Entry;
using profile::percent;

/// What takes less of the run is not worth the user's time.
constexpr double least_advised_share = 0.02;

// What a change usually saves of the calls that it touches.
constexpr double saving_by_tutti = 0.5;
constexpr double saving_by_one_copy = 0.25;
constexpr double saving_by_tuning_a_node = 0.05;
constexpr double saving_by_tuning_a_network = 0.25;
constexpr double saving_by_fewer_calls = 0.5;

/// Shorter messages are copied twice even in the shared heap.
constexpr std::uint64_t least_single_copy_bytes = 256 * kib;

/// The calls that an advice is about.
struct Selection {
  double share = 0;
  const Entry* most_expensive = nullptr;

  bool matters() const { return share >= least_advised_share; }
  std::string example() const {
    const std::string size = profile::size_range(*most_expensive);
    return most_expensive->function + (size.empty() ? "" : " of " + size) + " at " +
           profile::short_place(most_expensive->site);
  }
};

bool is_served(const Entry& entry) {
  return entry.kind == "collective" && !entry.algorithm.empty() && entry.algorithm != "host";
}

/// What the user can do about a collective that went to the MPI.
std::string_view remedy_for(const std::string& reason) {
  static const std::map<std::string_view, std::string_view> remedies = {
      {"switched off", "A setting has switched them off; drop it to let Tutti run them."},
      {"no shared memory left for the communicator",
       "Free unused communicators, or lift the limit that arena, ulimit -v or ulimit -f sets."},
      {"ranks on another node", "Between nodes Tutti runs only blocking collectives, and only with network=on."},
      {"no blocking collective on the communicator yet",
       "One MPI_Barrier on the new communicator lets Tutti take them."},
      {"sizes known to some ranks only", "Tutti takes these within a node, unless p2p is off."},
      {"blocks too large", "Tutti runs the blocking form at any size."},
      {"operator of the program's", "Tutti runs the blocking form with any operator."},
      {"intercommunicator", "Tutti runs collectives on a communicator from MPI_Intercomm_merge."}};
  const auto found = remedies.find(reason);
  return found != remedies.end() ? found->second : "";
}

class Adviser {
 public:
  Adviser(const profile::Profile& profile, const std::string& path)
      : profile_(profile), path_(path), totals_(profile) {}

  std::vector<Advice> run() {
    on_lateness();
    on_modes();
    on_refusals();
    on_habits();
    on_files_and_windows();
    on_placement();
    on_oversubscription();
    std::ranges::stable_sort(advice_, std::greater{}, &Advice::saving);
    const double mpi_share = totals_.share(totals_.mpi_seconds);
    if (advice_.empty() || (mpi_share < 0.05 && advice_.front().saving <= mpi_share)) {
      advice_.insert(
          advice_.begin(),
          {mpi_share, 0, mpi_share < 0.05 ? "Communication is not what slows this run" : "Nothing stands out",
           fmt::format("MPI takes {} of it, so no change there can make it more than {} as fast.", percent(mpi_share),
                       profile::factor(totals_.most_gain, "×"))});
    }
    return std::move(advice_);
  }

 private:
  /// `seconds_of` gives the time that counts of each entry.
  Selection select(const std::function<double(const Entry&)>& seconds_of) const {
    Selection selection;
    double most = 0;
    for (const Entry& entry : profile_.entries) {
      const double seconds = seconds_of(entry);
      selection.share += totals_.share(seconds);
      if (seconds > most) selection.most_expensive = &entry;
      most = std::max(most, seconds);
    }
    return selection;
  }

  /// Those that `holds` for, less their waiting.
  Selection work_where(const std::function<bool(const Entry&)>& holds) const {
    return select([&](const Entry& entry) { return holds(entry) ? std::max(entry.working_seconds(), 0.0) : 0; });
  }

  std::string with_program(std::vector<std::string> words, std::string_view dropped_setting = {}) const {
    for (const auto& [name, value] : profile_.settings) {
      if (name != dropped_setting) words.insert(words.end(), {"--set", fmt::format("{}={}", name, value)});
    }
    words.insert(words.end(), {"-n", std::to_string(profile_.ranks.size()), "--"});
    words.insert(words.end(), profile_.command.begin(), profile_.command.end());
    return shell_line(words);
  }

  void on_lateness() {
    const Selection waiting = select([](const Entry& entry) { return entry.waiting_seconds; });
    if (!waiting.matters()) return;
    // Where ranks share CPUs, they mostly wait for a peer's turn, which no balance changes.
    const double balancing_part = profile_.oversubscribed ? 1 - std::min(cpu_wait_share() / waiting.share, 0.5) : 1;
    double caused = 0;
    for (const profile::Rank& rank : profile_.ranks) caused += rank.caused_seconds;
    // Where all are late by turns, each causes about as much as the one in the middle.
    const auto ranks = static_cast<int>(profile_.ranks.size());
    std::vector<double> sorted(ranks);
    std::ranges::transform(profile_.ranks, sorted.begin(), &profile::Rank::caused_seconds);
    std::ranges::sort(sorted);
    const double undue = 2 * sorted[(ranks - 1) / 2];
    std::multimap<double, int, std::greater<>> culprits;
    for (int rank = 0; rank < ranks; ++rank) {
      const double seconds = profile_.ranks[rank].caused_seconds;
      if (seconds >= std::max(undue, caused / 10) && totals_.share(seconds) >= least_advised_share)
        culprits.emplace(seconds, rank);
    }
    for (const auto& [seconds, rank] : culprits) {
      const Selection where = select([culprit = rank](const Entry& entry) {
        const auto found = std::ranges::find(entry.late_ranks, culprit, &profile::Lateness::rank);
        return found != entry.late_ranks.end() ? found->seconds : 0;
      });
      advice_.push_back(
          {totals_.share(seconds), totals_.share(seconds) * balancing_part,
           fmt::format("Rank {} {}", rank, profile::lateness_of(profile_, rank)),
           fmt::format("{}No faster communication shortens that. Give the rank less work, or see whether "
                       "its host, {}, is slow or shared.",
                       where.most_expensive != nullptr ? "They wait most in " + where.example() + ". " : "",
                       profile_.ranks[rank].host)});
    }
    if (!culprits.empty()) return;
    advice_.push_back(
        {waiting.share, waiting.share * balancing_part / 2, "Ranks wait for each other, and no single one is to blame",
         fmt::format("They wait most in {}. The work differs from step to step, or something disturbs the "
                     "ranks. Even it out, bind ranks to cores, or let them meet less often.",
                     waiting.example())});
  }

  bool is_frequent(const Entry& entry) const { return entry.calls >= 1000 * profile_.ranks.size(); }

  double cpu_wait_share() const {
    double seconds = 0;
    for (const profile::Rank& rank : profile_.ranks) seconds += rank.cpu_wait_seconds;
    return totals_.share(seconds);
  }

  void on_oversubscription() {
    const bool is_measured = cpu_wait_share() > 0;
    const double share = is_measured               ? cpu_wait_share()
                         : profile_.oversubscribed ? totals_.share(totals_.mpi_seconds)
                                                   : 0;
    if (share < 0.05) return;
    const profile::Rank& worst = *std::ranges::max_element(profile_.ranks, {}, &profile::Rank::cpu_wait_seconds);
    const std::string example = fmt::format("Rank {} waits longest for one; it has {} thread{} on CPUs {} of {}. ",
                                            &worst - profile_.ranks.data(), worst.threads,
                                            worst.threads == 1 ? "" : "s", worst.cpus, worst.host);
    advice_.push_back({share, is_measured ? share : share / 2,
                       profile_.oversubscribed ? "The ranks outnumber the CPUs that they may use"
                                               : "The ranks share their CPUs with threads or other jobs",
                       (is_measured ? example : "") + "Time in MPI then includes the turns of others. Give each rank "
                                                      "and thread a CPU, and check the binding and the CPU quota."});
  }

  /// The share of the bytes between ranks that crosses between hosts. 0 if it is not known.
  double share_between_hosts(const RankPlacement& placement) const {
    double bytes = 0;
    for (const profile::Rank& rank : profile_.ranks) {
      for (const profile::Flow& flow : rank.sent) bytes += static_cast<double>(flow.bytes);
    }
    return bytes > 0 ? placement.bytes_between_hosts / bytes : 0;
  }

  void on_placement() {
    if (profile_.nodes < 2) return;
    const RankPlacement actual = actual_placement(profile_);
    const RankPlacement advised = advised_placement(profile_);
    if (advised.bytes_between_hosts >= 0.9 * actual.bytes_between_hosts) return;
    const Selection transfers = work_where([](const Entry& entry) {
      return entry.kind == "message" || entry.kind == "completion" || entry.function.starts_with("MPI_Neighbor") ||
             entry.function == "MPI_Alltoallv" || entry.function == "MPI_Alltoallw";
    });
    if (!transfers.matters()) return;
    advice_.push_back({transfers.share,
                       transfers.share * (1 - advised.bytes_between_hosts / actual.bytes_between_hosts),
                       "Place the ranks so that more traffic stays on the nodes",
                       fmt::format("Now {} of the bytes between ranks cross the network, and {} would. This writes a "
                                   "host file for the launcher.",
                                   percent(share_between_hosts(actual)), percent(share_between_hosts(advised))),
                       shell_line({"tutti", "report", path_, "--placement", "hosts.txt"})});
  }

  void on_files_and_windows() {
    const auto is_on_file = [](const Entry& entry) { return entry.function.starts_with("MPI_File"); };
    const Selection small = work_where(
        [&](const Entry& entry) { return is_on_file(entry) && entry.min_bytes > 0 && entry.max_bytes < 64 * kib; });
    const Selection files = work_where(is_on_file);
    if (small.matters()) {
      advice_.push_back({small.share, small.share * saving_by_fewer_calls, "Read and write files in larger pieces",
                         "Each access costs a trip to the file system. A file view lets one collective call take many "
                         "pieces. The most expensive is " +
                             small.example() + '.'});
    } else if (files.matters()) {
      advice_.push_back({files.share, 0, "The time goes into files",
                         "No faster communication shortens that. Check the file system's striping and the MPI's hints, "
                         "or write less often. The most expensive call is " +
                             files.example() + '.'});
    }
    const Selection epochs =
        work_where([&](const Entry& entry) { return entry.function.starts_with("MPI_Win_") && is_frequent(entry); });
    if (epochs.matters())
      advice_.push_back(
          {epochs.share, epochs.share * saving_by_fewer_calls, "Put more one-sided calls into each epoch",
           "Each fence, flush or unlock waits for a round trip. The most expensive is " + epochs.example() + '.'});
  }

  void on_modes() {
    const bool shares_nodes = std::ssize(profile_.ranks) > profile_.nodes;
    const auto is_left_to_mpi = [](const Entry& entry) { return entry.reason == "p2p is off"; };
    const bool starts_some = std::ranges::any_of(profile_.entries, [&](const Entry& entry) {
      return is_left_to_mpi(entry) && (entry.function.starts_with("MPI_I") || entry.function.ends_with("_init"));
    });
    Selection messages = work_where([&](const Entry& entry) {
      return is_left_to_mpi(entry) || (starts_some && entry.function.starts_with("MPI_Wait"));
    });
    messages.share *= 1 - share_between_hosts(actual_placement(profile_));
    if (shares_nodes && messages.matters())
      advice_.push_back(
          {messages.share, messages.share * saving_by_tutti, "Try --p2p",
           "Messages go to the MPI, although Tutti can serve them within a node. The most expensive call is " +
               messages.example() + '.',
           with_program({"tutti", "run", "--p2p"}, "p2p")});

    const Selection copies = work_where([&](const Entry& entry) {
      const bool is_copied =
          is_served(entry) && !entry.between_nodes && entry.algorithm != "direct" && entry.algorithm != "morton";
      return entry.communicator_ranks > 1 &&
             (is_copied ? entry.min_bytes >= 4 * kib
                        : entry.algorithm == "rendezvous" && entry.min_bytes >= least_single_copy_bytes);
    });
    if (!profile_.is_on("shared_heap") && copies.matters())
      advice_.push_back({copies.share, copies.share * saving_by_one_copy, "Try --shared-heap",
                         "Large blocks pass through shared memory or the kernel, where ranks could read each other's "
                         "buffers directly. The most expensive call is " +
                             copies.example() + '.',
                         with_program({"tutti", "run", "--shared-heap"})});

    const Selection served = work_where(is_served);
    if (!profile_.tuned && served.share >= 0.05)
      advice_.push_back({served.share,
                         served.share * (profile_.nodes > 1 ? saving_by_tuning_a_network : saving_by_tuning_a_node),
                         "Tune for these calls",
                         "They ran with the default algorithms, which were not measured on this system. The gain is "
                         "usually small within a node, and larger between nodes.",
                         shell_line({"tutti", "tune", "--profile", path_})});
  }

  void on_refusals() {
    std::map<std::string, Selection> by_reason;
    for (const Entry& entry : profile_.entries) {
      if (entry.algorithm != "host" || entry.kind == "message" || by_reason.contains(entry.reason)) continue;
      by_reason[entry.reason] =
          work_where([&](const Entry& other) { return other.kind != "message" && other.reason == entry.reason; });
    }
    for (const auto& [reason, calls] : by_reason) {
      if (!calls.matters() || remedy_for(reason).empty()) continue;
      advice_.push_back({calls.share, calls.share * saving_by_tutti, "Collectives went to the MPI: " + reason,
                         fmt::format("The most expensive is {}. {}", calls.example(), remedy_for(reason))});
    }
  }

  void on_habits() {
    const Selection barriers =
        work_where([&](const Entry& entry) { return entry.function == "MPI_Barrier" && is_frequent(entry); });
    if (barriers.matters())
      advice_.push_back(
          {barriers.share, barriers.share, "Check whether the barriers are needed",
           "Messages and collectives need none to be right. The most expensive is " + barriers.example() + '.'});
    const Selection tiny = work_where([&](const Entry& entry) {
      return entry.kind == "collective" && entry.min_bytes > 0 && entry.max_bytes < 64 && is_frequent(entry);
    });
    if (tiny.matters())
      advice_.push_back(
          {tiny.share, tiny.share * saving_by_fewer_calls, "Combine small collectives",
           "A call on a few numbers takes about as long as one on a single number. The most expensive is " +
               tiny.example() + '.'});
    const Selection polls = work_where([&](const Entry& entry) {
      return (entry.function.starts_with("MPI_Test") || entry.function == "MPI_Iprobe" ||
              entry.function == "MPI_Improbe") &&
             is_frequent(entry);
    });
    if (polls.matters())
      advice_.push_back({polls.share, 0, "Ranks spend their time polling",
                         "That is waiting too, though the profile cannot tell for whom. The most expensive call is " +
                             polls.example() + '.'});
  }

  const profile::Profile& profile_;
  const std::string& path_;
  profile::Totals totals_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> advise(const profile::Profile& profile, const std::string& path) {
  return Adviser(profile, path).run();
}

}  // namespace tutti::tools
