#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/collective.hpp"

namespace tutti {

/// The values of all settings. `setting_table` says what each means.
struct Settings {
  /// Every setting at its default.
  Settings();

  bool enable = true;
  /// Per collective: "auto", "host" for the MPI, or the name of an algorithm.
  std::array<std::string, collective_count> algorithm;
  std::size_t arena_bytes = 0;
  std::size_t chunk_bytes = 0;  ///< 0 leaves the choice to Tutti
  std::size_t heap_bytes = 0;   ///< 0 stands for the node's memory
  bool shared_heap = false;
  std::string simd;
  std::string stores;
  bool cma = false;
  bool p2p = true;
  bool nonblocking = false;
  bool race = false;
  std::size_t brake = 0;
  bool summary = false;
  std::string profile;
  std::string trace;
  std::string tuning;
  bool collectives = false;
  bool reproducible = false;
  bool check = false;
  std::size_t hang_seconds = 0;  ///< 0 stands for never
  std::string findings;
  bool gpu = false;
  std::size_t gpu_ipc_bytes = 0;  ///< 0 stands for never
  bool is_gpu_ipc_auto = false;
  std::string gpu_aware;
  std::string gpu_pack;
  /// What the ranks of an MPI job have found out at its start.
  struct {
    bool are_everywhere = false;  ///< all have the plug-in
    bool is_mpi_aware = false;    ///< on any of those with it, the MPI takes device pointers
    bool needs_staging = false;   ///< this rank has it, and an MPI that does not
  } gpus;
  // Between nodes.
  bool network = false;
  std::string schedule;
  std::string network_shape;
  std::string links;
  std::string links_file;
  std::size_t segment_bytes = 0;  ///< 0 leaves the choice to Tutti
  std::size_t scratch_bytes = 0;
  std::string compress;
  double tolerance = 0;              ///< of `compress`; 0 unless that is lossy
  bool compresses_messages = false;  ///< and not only collectives
  bool multicast = false;
  std::string multicast_interface;
  std::string aggregate;
  std::string aggregate_secret;

  bool has_aggregation_server() const { return aggregate != "off" && aggregate != "mpi"; }

  /// What is wanted for a collective: "auto", "host" for the MPI, or the name of an algorithm.
  std::string_view algorithm_for(Collective collective) const {
    return collectives ? std::string_view(algorithm[index_of(collective)]) : "host";
  }

  bool is_profiled() const { return profile != "none" || trace != "none"; }

  /// Sets one setting from its text, in any letter case unless that is a path. Throws Error on an unknown name or a bad
  /// value.
  void set(std::string_view name, std::string_view value);

  /// Applies every TUTTI_* variable of the environment. Throws Error, naming the variable.
  void read_environment();
};

/// The declaration of one setting.
struct Setting {
  std::string name;      ///< as in `--set name=value`
  std::string fallback;  ///< the default, as text
  std::string values;    ///< what it accepts, for people
  std::string help;
  bool same_on_all_ranks = true;
  bool keeps_case = false;
  bool names_input = false;                                ///< its value may be the path of a file to read
  bool is_for_tests = false;                               ///< and so not shown to users
  std::function<bool(Settings&, std::string_view)> parse;  ///< false on a bad value
  std::function<std::string(const Settings&)> print;

  /// False on a bad value.
  bool apply(Settings& settings, std::string_view text) const;

  /// The name of its environment variable.
  std::string variable() const;
};

const std::vector<Setting>& setting_table();

/// The entry called `name`, in any letter case. Throws Error if there is none.
const Setting& find_setting(std::string_view name);

}  // namespace tutti
