#include "simulator/workloads.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profile/file.hpp"

namespace tutti::tools {
namespace {

/// The same for the same seed, on any network.
std::vector<int> random_order(int count, int seed) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(seed));
  return order;
}

Schedule exchange_with(std::vector<int> peers, int own) {
  for (const int peer : peers) {
    if (peer == own) continue;
    co_yield Step::receive(peer, {0, 1, Area::spare});
    co_yield Step::send(peer, {0, 1});
  }
}

Schedule relay(const std::vector<int>& walk, int own) {
  for (std::size_t i = 0; i < walk.size(); ++i) {
    if (walk[i] != own) continue;
    if (i > 0) co_yield Step::receive(walk[i - 1], {0, 1});
    co_yield Step::wait();
    if (i + 1 < walk.size()) co_yield Step::send(walk[i + 1], {0, 1});
  }
}

/// One message alone, there and back between random pairs.
Estimate ping_pong(SimulatedJob& job, double bytes) {
  constexpr int pairs = 1024;
  const int nodes = job.hardware.nodes;
  std::mt19937 random;
  std::vector<int> walk = {0};
  for (int i = 0; i < pairs; ++i) walk.push_back(static_cast<int>((walk.back() + 1 + random() % (nodes - 1)) % nodes));
  for (int i = pairs; i-- > 0;) walk.push_back(walk[i]);
  Estimate mean;
  mean.add(job.time({[&](int party, int) { return relay(walk, party); }, nodes, bytes}), 0.5 / pairs);
  return mean;
}

/// Every rank exchanges with both its neighbours on a random ring of the nodes. A few rings stand for a node's ranks.
Estimate random_rings(SimulatedJob& job, double bytes) {
  constexpr int tries = 8;
  const int nodes = job.hardware.nodes;
  const int ranks = job.hardware.ranks_per_node;
  const int rings = std::min(ranks, 4);
  Estimate mean;
  for (int seed = 0; seed < tries * rings;) {
    std::vector<std::vector<int>> peers(nodes);
    for (int ring = 0; ring < rings; ++ring) {
      const std::vector<int> order = random_order(nodes, seed++);
      for (int i = 0; i < nodes; ++i) {
        peers[order[i]].push_back(order[(i + 1) % nodes]);
        peers[order[(i + 1) % nodes]].push_back(order[i]);
      }
    }
    const double bundle = 1.0 * ranks / rings;
    mean.add(job.time({.generate = [&](int party, int) { return exchange_with(peers[party], party); },
                       .parties = nodes,
                       .cell_bytes = bytes * bundle,
                       .bundle = bundle,
                       .cpus = ranks}),
             1.0 / tries);
  }
  return mean;
}

/// Pencils: an Alltoall within each row of nodes, and one within each column.
Estimate fft_transposes(SimulatedJob& job, double bytes) {
  Estimate total;
  const NetworkShape grid = even_sides(NetworkShape::Kind::groups, job.hardware.nodes, 2);
  for (const NodeLine& line : grid.lines()) {
    const double block_bytes = std::ceil(bytes / line.length / job.hardware.ranks_per_node);
    total.add(job.collective({Collective::alltoall, static_cast<std::size_t>(block_bytes)}, {}, line));
  }
  return total;
}

/// The six faces of a periodic grid. The ranks of a node form a cube in it.
Estimate halo(SimulatedJob& job, double bytes) {
  const NetworkShape grid = even_sides(NetworkShape::Kind::torus, job.hardware.nodes, 3);
  const auto faces = [&](int node, int) {
    std::vector<int> peers;
    for (const NodeLine& line : grid.lines()) {
      for (const int step : {1, line.length - 1})
        peers.push_back(line.at((line.place_of(node) + step) % line.length, node));
    }
    return exchange_with(peers, node);
  };
  const double on_a_face = std::pow(job.hardware.ranks_per_node, 2.0 / 3);
  return job.time({.generate = faces,
                   .parties = grid.nodes(),
                   .cell_bytes = bytes * on_a_face,
                   .bundle = on_a_face,
                   .cpus = job.hardware.ranks_per_node});
}

/// A breadth-first search of a made-up graph with hubs: each level is an Alltoallv of uneven blocks and an Allreduce.
Estimate graph_search(SimulatedJob& job, double bytes) {
  const int nodes = job.hardware.nodes;
  Estimate total;
  for (int level = 0; const double share : {0.001, 0.1, 0.7, 0.19, 0.009}) {
    // A node's part of a level follows a power law with a mean of 1.
    const std::vector<int> order = random_order(nodes, level++);
    std::vector<double> parts(nodes);
    for (int node = 0; node < nodes; ++node) parts[node] = 0.75 * std::pow((order[node] + 0.5) / nodes, -0.25);
    total.add(job.uneven_alltoall(bytes * share / nodes / job.hardware.ranks_per_node,
                                  [&](int from, int to) { return parts[from] * parts[nodes - 1 - to]; }));
    total.add(job.collective({Collective::allreduce, sizeof(double)}));
  }
  return total;
}

struct Exchange {
  std::string_view name;
  Estimate (*run)(SimulatedJob&, double bytes);
};

constexpr Exchange exchanges[] = {{"pingpong", ping_pong},
                                  {"bandwidth", random_rings},
                                  {"fft", fft_transposes},
                                  {"halo", halo},
                                  {"graph", graph_search}};

}  // namespace

Workload find_workload(const std::string& name, std::size_t bytes) {
  std::string lower = to_lower(name);
  if (lower.starts_with("mpi_")) lower.erase(0, 4);
  std::erase(lower, '-');
  if (const std::optional<Collective> collective = find_collective(lower)) {
    const CallShape call{*collective, collective == Collective::barrier ? 0 : bytes};
    return {lower, call.block_bytes, collective,
            [=](SimulatedJob& job, const Method& method) { return job.collective(call, method); }};
  }
  std::string names;
  for (const Exchange& exchange : exchanges) {
    if (exchange.name == lower)
      return {lower, bytes, {}, [=](SimulatedJob& job, const Method&) {
                return exchange.run(job, static_cast<double>(bytes));
              }};
    names.append(exchange.name).append(", ");
  }
  throw Error("there is no workload '" + name + "'; use some of " + names + join(collective_names, ", "));
}

Workload profile_workload(const std::string& path) {
  const profile::Profile recorded = profile::read_profile(path);
  const auto ranks = static_cast<double>(recorded.ranks.size());
  struct Calls {
    double count = 0;
    double bytes = 0;
  };
  std::map<std::tuple<Collective, int, std::uint64_t>, Calls> kinds;
  for (const profile::Entry& entry : recorded.entries) {
    const std::optional<Collective> collective = entry.blocking_collective();
    if (!collective || entry.calls == 0 || (entry.bytes == 0 && collective != Collective::barrier)) continue;
    Calls& calls = kinds[{*collective, entry.communicator_ranks, entry.min_bytes}];
    calls = {calls.count + static_cast<double>(entry.calls), calls.bytes + entry.bytes};
  }
  if (kinds.empty()) throw Error(path + " shows no blocking collective among several ranks; name workloads instead");

  return {"profile", 0, {}, [=](SimulatedJob& job, const Method&) {
            Estimate total;
            for (const auto& [kind, calls] : kinds) {
              const auto [collective, members, least_bytes] = kind;
              // A communicator keeps its share of the ranks, and a block its size.
              const int nodes = static_cast<int>(
                  std::clamp<double>(std::round(job.hardware.nodes * members / ranks), 1, job.hardware.nodes));
              const auto block_bytes =
                  static_cast<std::size_t>(std::clamp<double>(std::ceil(calls.bytes / calls.count), 0, 1024 * mib));
              total.add(job.collective({collective, block_bytes}, {}, NodeLine{nodes}), calls.count / ranks);
            }
            return total;
          }};
}

}  // namespace tutti::tools
