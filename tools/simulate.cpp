// `tutti simulate`: Tutti's schedules on a cluster that is not at hand.
#include <fmt/core.h>

#include <set>

#include "base/input_file.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "coll/select/tuned.hpp"
#include "commands.hpp"
#include "link_options.hpp"
#include "model/tuning_file.hpp"
#include "network/named.hpp"
#include "outputs.hpp"
#include "simulator/processes.hpp"
#include "simulator/study.hpp"

namespace tutti::tools {
namespace {

constexpr int most_simulated_ranks = 1 << 20;
constexpr std::size_t most_sizes = 32;

Network network_for(const std::string& name, int nodes) {
  if (to_lower(name).ends_with(".xml")) {
    Network network{.is_platform = true};
    network.graph.title = name;
    try {
      read_file(name, 256 * mib);
    } catch (const Error& error) {
      throw Error(name + ": " + error.what() + "; name a SimGrid platform");
    }
    const auto nothing = [](auto&&...) { return Estimate(); };
    network.graph.nodes =
        simulate_apart(
            1, {}, [&](std::size_t) -> const Network& { return network; }, nothing, [](std::size_t) {})[0]
            .nodes;
    return network;
  }
  return {find_network(name, nodes)};
}

int nodes_of(const std::vector<Network>& networks, int wanted) {
  const int nodes = wanted != 0 ? wanted : networks.front().graph.nodes;
  for (const Network& network : networks) {
    const Graph& graph = network.graph;
    if (graph.nodes < 2) throw_usage(graph.title + " has fewer than two nodes; use another network");
    if (graph.nodes < nodes || (wanted == 0 && graph.nodes != nodes)) {
      throw Error(fmt::format("{} has {} nodes, not {}; use another network, or --nodes for the first ones of each",
                              graph.title, graph.nodes, nodes));
    }
  }
  if (nodes > Graph::most_nodes)
    throw Error(fmt::format("{} nodes are too many; use --nodes {} or less", nodes, Graph::most_nodes));
  return nodes;
}

std::vector<Workload> workloads_for(const SimulateOptions& options) {
  const bool tunes = !options.output.empty();
  std::vector<std::string> names = options.workloads;
  if (names.empty() && options.profile.empty()) names = {"barrier", "bcast", "allreduce", "allgather", "alltoall"};
  std::vector<std::string> texts = options.sizes;
  if (texts.empty())
    texts = tunes ? std::vector<std::string>{"16", "256", "4K", "64K", "1M", "16M"}
                  : std::vector<std::string>{"8", "4K", "1M"};
  std::set<std::size_t> sizes;
  for (const std::string& text : texts) {
    const std::size_t bytes = parse_bytes(text).value_or(0);
    if (bytes == 0 || bytes > 1024 * mib)
      throw Error("--sizes cannot have '" + text + "'; use sizes from 1 to 1G, as in 8,4K,1M");
    sizes.insert(bytes);
  }
  if (sizes.size() > most_sizes) throw Error(fmt::format("--sizes has over {} sizes; drop some", most_sizes));

  std::vector<Workload> workloads;
  for (const std::string& name : names) {
    for (const std::size_t bytes : sizes) {
      Workload workload = find_workload(name, bytes);
      const auto is_same = [&](const Workload& other) {
        return other.name == workload.name && other.bytes == workload.bytes;
      };
      if (std::ranges::none_of(workloads, is_same)) workloads.push_back(std::move(workload));
    }
  }
  if (!options.profile.empty()) workloads.push_back(profile_workload(options.profile));
  const auto is_tunable = [](const Workload& one) {
    return one.collective && (one.bytes == 0 || has_equal_blocks(*one.collective));
  };
  if (tunes && std::ranges::none_of(workloads, is_tunable))
    throw Error("--output has nothing to tune; name a barrier or collectives with equal blocks in --workloads");
  return workloads;
}

std::vector<std::string> algorithms_for(const SimulateOptions& options) {
  std::vector<std::string_view> known = {"all"};
  for (const std::string_view name : schedule_names()) {
    if (name != delegated_algorithm.name && name != one_pass_algorithm.name) known.push_back(name);
  }
  std::vector<std::string> names;
  for (const std::string& name : options.algorithms) {
    if (std::ranges::count(known, names.emplace_back(to_lower(name))) == 0)
      throw Error("--algorithms cannot have '" + name + "'; use some of " + join(known, ", "));
  }
  if (names.empty() && !options.output.empty()) names = {"all"};
  return names;
}

Study study_for(const SimulateOptions& options) {
  Study study{.workloads = workloads_for(options), .algorithms = algorithms_for(options)};
  Hardware& hardware = study.hardware = {.ranks_per_node = options.ranks_per_node,
                                         .link = {time_option("--latency", options.latency), rate_option(options.rate)},
                                         .costs = {time_option("--overhead", options.overhead)},
                                         .most_messages = static_cast<double>(options.messages)};
  if (!options.output.empty() && options.networks.size() > 1)
    throw Error("--output tunes for one network; name only that");
  for (const std::string& name : options.networks) study.networks.push_back(network_for(name, options.nodes));
  hardware.nodes = nodes_of(study.networks, options.nodes);
  if (hardware.nodes > most_simulated_ranks / hardware.ranks_per_node)
    throw Error(fmt::format("that makes over {} ranks; use fewer nodes or ranks per node", most_simulated_ranks));
  return study;
}

/// What the file holds, unless that has such a job on another network.
Tuning tuning_to_extend(const OutputFile& file, const Placement& placement) {
  Tuning tuning = earlier_tuning(file);
  for (const TunedTeam& team : tuning.teams) {
    if (team.shape == placement.shape() && team.network_shape.nodes() > 1 &&
        team.network_shape.print() != placement.network_shape.print())
      throw_usage(fmt::format("{} is for {}; give another --output", file.path().string(), team.network_shape.print()));
  }
  return tuning;
}

}  // namespace

void simulate(const SimulateOptions& options) {
  require_simgrid();
  const Study study = as_usage([&] { return study_for(options); });
  Outputs outputs;
  const OutputFile* json = outputs.reserve("--json", options.json_path);
  const OutputFile* plot = outputs.reserve_svg("--plot", options.plot_path);
  const OutputFile* rules = outputs.reserve("--output", options.output);
  for (const Network& network : study.networks) outputs.spare(network.graph.title);
  outputs.spare(options.profile);
  const Placement placement = study.networks[0].placement(study.hardware);
  if (rules != nullptr) tuning_to_extend(*rules, placement);

  const Forecasts forecasts = run_study(study, rules != nullptr);
  std::fputs(to_table(forecasts).c_str(), stdout);
  std::fflush(stdout);
  if (json != nullptr) json->write(to_json(forecasts));
  if (plot != nullptr) plot->write(to_svg(forecasts));
  if (rules == nullptr) return;
  Tuning tuning = tuning_to_extend(*rules, placement);
  Tuning simulated = to_tuning(forecasts);
  simulated.machine = tuning.machine;
  tuning.update(simulated);
  rules->write(print_tuning(tuning));
  fmt::print("\nSaved in {}; pass it to --tuning\n", rules->path().string());
  for (const TunedTeam& team : tuning.teams) {
    if (team.shape == placement.shape() && !team.mpi.empty())
      fmt::print("Under {} its measured rules apply instead\n", team.mpi);
  }
}

}  // namespace tutti::tools
