// `tutti topology`: designs networks of short paths, and examines any.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "commands.hpp"
#include "link_options.hpp"
#include "network/bisection.hpp"
#include "network/design.hpp"
#include "network/edge_list.hpp"
#include "network/exports.hpp"
#include "network/named.hpp"
#include "outputs.hpp"
#include "progress.hpp"

namespace tutti::tools {
namespace {

/// The figures of a network, and the other forms that the options ask for.
class Portrait {
 public:
  Portrait(const ExportOptions& options, Outputs& outputs)
      : link_{static_cast<float>(time_option("--latency", options.latency)),
              static_cast<float>(1 / rate_option(options.rate))},
        dot_(outputs.reserve("--dot", options.dot_path)),
        plot_(outputs.reserve_svg("--plot", options.plot_path)),
        platform_(outputs.reserve("--platform", options.platform_path)) {}

  void show(const Graph& graph) const {
    const auto row = [](std::string_view label, const std::string& value) { fmt::print("  {:<20}{}\n", label, value); };
    const auto [least, most] =
        std::ranges::minmax(std::span(graph.neighbours).first(graph.nodes), {}, &std::vector<int>::size);
    const int switches = graph.vertices() - graph.nodes;
    const Paths paths = paths_among(graph, graph.nodes);
    fmt::print("{}\n", graph.title);
    row("nodes", std::to_string(graph.nodes));
    if (switches > 0) row("switches", std::to_string(switches));
    row("links", std::to_string(graph.links));
    row("degree",
        least.size() == most.size() ? std::to_string(most.size()) : fmt::format("{} to {}", least.size(), most.size()));
    if (switches > 0) {
      row("diameter", std::to_string(paths.diameter));
      row("mean path length", fmt::format("{:.4f} (no bound applies with switches)", paths.mean));
    } else {
      const Paths bound = least_paths(graph.nodes, static_cast<int>(most.size()));
      row("diameter", fmt::format("{} (at least {})", paths.diameter, bound.diameter));
      row("mean path length",
          fmt::format("{:.4f} ({})", paths.mean,
                      paths.mean < bound.mean + 1e-12 ? "meets the Cerf bound"
                                                      : fmt::format("{:.2f}% above the Cerf bound of {:.4f}",
                                                                    100 * (paths.mean / bound.mean - 1), bound.mean)));
    }
    const auto [cut, is_exact] = bisect(graph);
    row("bisection width", fmt::format("{} ({})", cut, is_exact ? "exact" : "an estimate: the narrowest cut found"));
    std::fflush(stdout);

    if (dot_ != nullptr) dot_->write(to_dot(graph));
    if (plot_ != nullptr)
      plot_->write(to_svg(graph, fmt::format("{} nodes, {} links, diameter {}, mean path length {:.4f}", graph.nodes,
                                             graph.links, paths.diameter, paths.mean)));
    if (platform_ != nullptr) platform_->write(to_platform(graph, link_));
  }

 private:
  Link link_;
  const OutputFile* dot_;
  const OutputFile* plot_;
  const OutputFile* platform_;
};

std::atomic<bool> is_interrupted;

}  // namespace

void design_topology(const DesignOptions& options) {
  if (options.nodes == 0 || options.degree == 0 || options.output.empty())
    throw_usage("a design needs its nodes, its degree and a file; give --nodes N --degree K --output FILE");
  const Brief brief{options.nodes, options.degree, options.seconds, options.seed};
  as_usage([&] { vet_brief(brief); });
  Outputs outputs;
  const OutputFile* file = outputs.reserve("--output", options.output);
  const Portrait portrait(options.exports, outputs);

  const auto usual = std::signal(SIGINT, [](int) { is_interrupted = true; });
  const double bound = least_paths(brief.nodes, brief.degree).mean;
  Progress progress("searching");
  Designed best = design_graph(brief, [&](const Designed& so_far, double seconds) {
    const std::string state = fmt::format("below {:.4f}, for a bound of {:.4f}", so_far.mean, bound);
    progress.show(seconds / brief.seconds, state, state);
    return !is_interrupted;
  });
  progress.end();
  std::signal(SIGINT, usual);
  file->write(to_edge_list(best.graph));
  best.graph.title = options.output;
  portrait.show(best.graph);
  fmt::print("  {:<20}{}\n", "found with", best.symmetry.describe());
}

void show_topology(const ShowOptions& options) {
  if (options.network.empty())
    throw_usage("there is no network to show; name an edge list, or one such as torus:4x4x4");
  const Graph graph = as_usage([&] { return find_network(options.network, options.nodes); });
  if (options.nodes > graph.nodes) throw_usage(fmt::format("{} has {} nodes; drop --nodes", graph.title, graph.nodes));
  Outputs outputs;
  const Portrait portrait(options.exports, outputs);
  outputs.spare(options.network);
  portrait.show(graph);
}

}  // namespace tutti::tools
