#include "base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

constexpr std::string_view variable_prefix = "TUTTI_";
/// Sites' module files say with these where a package lies.
constexpr std::array variables_of_modules = {"TUTTI_BIN", "TUTTI_DIR",  "TUTTI_HOME",   "TUTTI_INC",  "TUTTI_INCLUDE",
                                             "TUTTI_LIB", "TUTTI_PATH", "TUTTI_PREFIX", "TUTTI_ROOT", "TUTTI_VERSION"};

/// Says what a setting accepts and ties it to its field.
struct Kind {
  std::string values;
  decltype(Setting::parse) parse;
  decltype(Setting::print) print;
};

/// `zero` is the word for 0, if there is one.
Kind size_kind(std::size_t Settings::*field, std::size_t least, std::size_t most, const std::string& zero = "") {
  return {(zero.empty() ? "" : zero + " or ") + "a size from " + format_bytes(least) + " to " + format_bytes(most),
          [=](Settings& settings, std::string_view text) {
            const bool is_zero = !zero.empty() && text == zero;
            const auto bytes = parse_bytes(text);
            if (!is_zero && (!bytes || *bytes < least || *bytes > most)) return false;
            settings.*field = bytes.value_or(0);
            return true;
          },
          [=](const Settings& settings) { return settings.*field == 0 ? zero : format_bytes(settings.*field); }};
}

Kind gpu_ipc_kind() {
  const Kind size = size_kind(&Settings::gpu_ipc_bytes, 1, kib * mib, "off");
  return {"auto, " + size.values,
          [=](Settings& settings, std::string_view text) {
            if (!size.parse(settings, text == "auto" ? "64 KiB" : text)) return false;
            settings.is_gpu_ipc_auto = text == "auto";
            return true;
          },
          [=](const Settings& settings) { return settings.is_gpu_ipc_auto ? "auto" : size.print(settings); }};
}

/// `noun` says what the number is. It may be followed by `s`.
Kind count_kind(std::size_t Settings::*field, std::size_t most, const std::string& noun) {
  return {"off or " + noun + " from 1 to " + std::to_string(most),
          [=](Settings& settings, std::string_view text) {
            std::size_t count = 0;
            const auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
            const std::string_view unit(rest, text.end());
            const bool is_count = error == std::errc{} && (unit.empty() || unit == "s" || unit == " s");
            if (text != "off" && (!is_count || count < 1 || count > most)) return false;
            settings.*field = count;
            return true;
          },
          [=](const Settings& settings) { return settings.*field == 0 ? "off" : std::to_string(settings.*field); }};
}

Kind switch_kind(bool Settings::*field) {
  return {"on or off",
          [=](Settings& settings, std::string_view text) {
            const std::optional<bool> is_on = parse_switch(text);
            if (is_on) settings.*field = *is_on;
            return is_on.has_value();
          },
          [=](const Settings& settings) { return settings.*field ? "on" : "off"; }};
}

Kind choice_kind(std::string Settings::*field, const std::vector<std::string>& choices) {
  return {"one of " + join(choices, ", "),
          [=](Settings& settings, std::string_view text) {
            if (std::find(choices.begin(), choices.end(), text) == choices.end()) return false;
            settings.*field = text;
            return true;
          },
          [=](const Settings& settings) { return settings.*field; }};
}

/// The layer that uses the setting checks its text.
Kind text_kind(std::string Settings::*field, std::string values) {
  return {std::move(values),
          [=](Settings& settings, std::string_view text) {
            settings.*field = text;
            return !text.empty();
          },
          [=](const Settings& settings) { return settings.*field; }};
}

Kind compression_kind() {
  return {"off, lossless, or zfp:TOLERANCE with a number above 0, such as zfp:1e-6",
          [](Settings& settings, std::string_view text) {
            constexpr std::string_view lossy = "zfp:";
            double tolerance = 0;
            if (text.starts_with(lossy)) {
              const auto [rest, error] = std::from_chars(text.begin() + lossy.size(), text.end(), tolerance);
              if (error != std::errc{} || rest != text.end() || !std::isnormal(tolerance) || tolerance < 0)
                return false;
            } else if (text != "off" && text != "lossless") {
              return false;
            }
            settings.compress = text;
            settings.tolerance = tolerance;
            settings.compresses_messages = text != "off";
            return true;
          },
          [](const Settings& settings) { return settings.compress; }};
}

Kind aggregator_kind() {
  return {"off, mpi or HOST:PORT",
          [](Settings& settings, std::string_view text) {
            const bool is_valid = text == "off" || text == "mpi" || parse_endpoint(text);
            if (is_valid) settings.aggregate = text;
            return is_valid;
          },
          [](const Settings& settings) { return settings.aggregate; }};
}

/// The layer that knows the algorithms checks the name.
Kind algorithm_kind(Collective collective) {
  return {"auto, host or an algorithm's name",
          [=](Settings& settings, std::string_view text) {
            settings.algorithm[index_of(collective)] = text;
            return !text.empty();
          },
          [=](const Settings& settings) { return settings.algorithm[index_of(collective)]; }};
}

std::vector<Setting> declare_settings() {
  std::vector<Setting> table;
  const auto declare = [&](std::string_view name, const char* fallback, Kind kind, std::string help) -> Setting& {
    return table.emplace_back(Setting{.name = std::string(name),
                                      .fallback = fallback,
                                      .values = std::move(kind.values),
                                      .help = std::move(help),
                                      .parse = std::move(kind.parse),
                                      .print = std::move(kind.print)});
  };
  declare("enable", "on", switch_kind(&Settings::enable),
          "Use Tutti at all; if it is off on any rank, the whole job runs on the MPI alone")
      .same_on_all_ranks = false;
  declare("summary", "off", switch_kind(&Settings::summary),
          "Print at the end how many calls each algorithm served, and how many went to the MPI and why")
      .same_on_all_ranks = false;
  declare("profile", "none", text_kind(&Settings::profile, "none or a path"),
          "Write where the time in MPI goes to this file, and print a summary")
      .keeps_case = true;
  declare("trace", "none", text_kind(&Settings::trace, "none or a path"),
          "Write each rank's longest calls to this file, for Perfetto")
      .keeps_case = true;
  Setting& tuning =
      declare("tuning", "auto", text_kind(&Settings::tuning, "auto, none or a path"),
              "A file from `tutti tune`; auto is the user's saved one, or else the site's for this kind of node");
  tuning.keeps_case = tuning.names_input = true;
  tuning.same_on_all_ranks = false;  // what the files say is compared instead
  declare("collectives", "on", switch_kind(&Settings::collectives),
          "Run collectives; off leaves all to the MPI, as for a profile to compare with");
  declare("race", "on", switch_kind(&Settings::race),
          "Time some calls on the MPI too, and leave to it what it does faster; off keeps one fixed path");
  declare("brake", "off", count_kind(&Settings::brake, 1000, "a whole number"),
          "Make Tutti's blocking collectives take this many times as long")
      .is_for_tests = true;
  declare("arena", "4 GiB", size_kind(&Settings::arena_bytes, 2 * mib, 4 * kib * mib),
          "Most shared memory per rank, at 2 MiB for each communicator; those that no longer fit use the MPI");
  declare("shared_heap", "off", switch_kind(&Settings::shared_heap),
          "Put MPI_Alloc_mem's blocks, and those of 4 KiB or more from malloc and new, where the node's other ranks "
          "can reach them");
  declare(
      "heap_size", "auto", size_kind(&Settings::heap_bytes, mib, 64 * mib * mib, "auto"),
      "Most memory per rank in the shared heap; auto is the machine's memory under shared_heap, and else 1 to 3 GiB");
  declare("p2p", "on", switch_kind(&Settings::p2p),
          "Match and move the messages between a node's ranks, and run neighbourhood collectives");
  declare("nonblocking", "on", switch_kind(&Settings::nonblocking),
          "Run nonblocking and persistent collectives within a node");
  declare("chunk", "auto", size_kind(&Settings::chunk_bytes, 64, 128 * kib, "auto"),
          "Bytes that a rank stages in one step of a pipeline");
  declare("simd", "auto", choice_kind(&Settings::simd, {"auto", "avx512", "avx2", "neon", "baseline"}),
          "Instruction set of the reduction and copy kernels");
  declare("stores", "auto", choice_kind(&Settings::stores, {"auto", "cached", "streaming"}),
          "Whether staged data and large results go through the caches or past them; auto keeps measuring");
  declare("cma", "on", switch_kind(&Settings::cma), "Whether the kernel's copies between processes may be used");
  declare("reproducible", "off", switch_kind(&Settings::reproducible),
          "Give a reduction the same bits for the same inputs and number of ranks, wherever they run");
  declare("check", "off", switch_kind(&Settings::check),
          "Stop the job with a report on a deadlock, a mismatched collective, or threads that misuse MPI");
  declare("hang_after", "60", count_kind(&Settings::hang_seconds, 1000000, "whole seconds"),
          "Under check, say who has not come to a collective that has waited this long")
      .same_on_all_ranks = false;
  Setting& findings = declare("findings", "none", text_kind(&Settings::findings, "none or a path"),
                              "Under check, a file from `tutti check --sarif` by which a report names the cause");
  findings.keeps_case = findings.names_input = true;
  findings.same_on_all_ranks = false;
  declare("gpu", "on", switch_kind(&Settings::gpu),
          "Take buffers in a GPU's memory, if the machine has NVIDIA's driver");
  declare("gpu_ipc", "auto", gpu_ipc_kind(),
          "Smallest block that goes straight from GPU to GPU within a node; auto is 64 KiB, or more on a shared GPU");
  declare(
      "gpu_aware", "auto", choice_kind(&Settings::gpu_aware, {"auto", "on", "off"}),
      "Whether the MPI takes device pointers; auto asks it. If Tutti cannot recognise those, all calls stay with it");
  declare(
      "gpu_pack", "auto", choice_kind(&Settings::gpu_pack, {"auto", "on", "off"}),
      "Whether a GPU's buffer is copied into the block that peers keep open, or opened for one call; auto measures");
  declare("network", "on", switch_kind(&Settings::network), "Run blocking collectives that span nodes");
  declare("schedule", "auto", text_kind(&Settings::schedule, "auto or a schedule's name"),
          "Algorithm between nodes, wherever it applies");
  declare("network_shape", "unknown",
          text_kind(&Settings::network_shape, "unknown, or such as torus:8x8x4 or groups:16x32"),
          "How the nodes lie in the network, in the order of their ranks; the first side counts fastest");
  declare("links", "even", choice_kind(&Settings::links, {"even", "measure", "adapt"}),
          "Whether links count as alike, are timed at the start, or also when calls change speed; timing can change "
          "the bits of a sum");
  Setting& links_file = declare("links_file", "none", text_kind(&Settings::links_file, "none or a path"),
                                "The rates and latencies of the links, in place of timing them at the start");
  links_file.keeps_case = links_file.names_input = true;
  declare("segment", "auto", size_kind(&Settings::segment_bytes, 16, 64 * mib, "auto"),
          "Bytes that a node handles in one step of a pipeline between nodes");
  declare("scratch", "32 MiB", size_kind(&Settings::scratch_bytes, 64 * kib, kib * mib),
          "Most working memory of a thread for collectives that span nodes");
  declare(
      "compress", "off", compression_kind(),
      "Compress large messages between nodes where that pays; zfp changes floating-point data by up to the tolerance");
  declare("multicast", "off", switch_kind(&Settings::multicast),
          "Broadcast between nodes by UDP multicast, which any host of their network can read");
  Setting& interface =
      declare("multicast_interface", "auto", text_kind(&Settings::multicast_interface, "auto or an interface's name"),
              "The network interface for that; auto is the first that can multicast");
  interface.keeps_case = true;
  interface.same_on_all_ranks = false;
  declare(
      "aggregate", "off", aggregator_kind(),
      "Reduce in the network: through the MPI's collectives among the nodes' leaders, or a `tutti aggregate` server");
  Setting& secret = declare("aggregate_secret", "none", text_kind(&Settings::aggregate_secret, "none or a path"),
                            "The file with that server's secret");
  secret.keeps_case = secret.names_input = true;
  secret.same_on_all_ranks = false;
  for (const Collective collective : all_collectives) {
    declare(name_of(collective), "auto", algorithm_kind(collective),
            "Algorithm for " + std::string(name_of(collective)) + ", wherever it applies");
  }
  return table;
}

}  // namespace

const std::vector<Setting>& setting_table() {
  static const std::vector<Setting> table = declare_settings();
  return table;
}

const Setting& find_setting(std::string_view name) {
  const std::string wanted = to_lower(name);
  for (const Setting& setting : setting_table()) {
    if (setting.name == wanted) return setting;
  }
  throw Error("there is no setting '" + std::string(name) + "'; `tutti info --all` lists them");
}

std::string Setting::variable() const { return std::string(variable_prefix) + to_upper(name); }

bool Setting::apply(Settings& settings, std::string_view text) const {
  const std::string lower = to_lower(text);
  return parse(settings, keeps_case && lower != fallback && lower != "none" ? std::string(text) : lower);
}

Settings::Settings() {
  for (const Setting& setting : setting_table()) setting.apply(*this, setting.fallback);
}

void Settings::set(std::string_view name, std::string_view value) {
  const Setting& setting = find_setting(name);
  if (!setting.apply(*this, value)) {
    throw Error(setting.name + " cannot be '" + std::string(value) + "'; use " + setting.values);
  }
}

void Settings::read_environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    // An empty variable counts as unset.
    if (!text.starts_with(variable_prefix) || equals == std::string_view::npos || equals + 1 == text.size()) continue;
    const std::string_view variable = text.substr(0, equals);
    if (std::ranges::count(variables_of_modules, variable) > 0) continue;
    try {
      set(variable.substr(variable_prefix.size()), text.substr(equals + 1));
    } catch (const Error& error) {
      throw Error(std::string(variable) + ": " + error.what());
    }
  }
}

}  // namespace tutti
