// A tournament among symmetries. In each round the better half gets runs that are twice as long, and then all start
// again with more work. The runs and their seeds do not depend on the clock or the cores, only how many of them end.
#include "network/design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <mutex>

#include "base/cpus.hpp"
#include "base/error.hpp"

namespace tutti::tools {
namespace {

using DesignClock = std::chrono::steady_clock;

/// Each node with its nearest on a ring. It is best if the degree is 2, or half the nodes or more.
Designed circulant(int nodes, int degree) {
  Graph graph(nodes);
  for (int node = 0; node < nodes; ++node) {
    for (int step = 1; step <= degree / 2; ++step) graph.link(node, (node + step) % nodes);
    if (degree % 2 == 1 && node < nodes / 2) graph.link(node, node + nodes / 2);
  }
  double sum = 0;
  for (const int distance : graph.distances_from(0)) sum += distance;
  return {{std::move(graph), sum / (nodes - 1)}, {nodes}};
}

class Tournament {
 public:
  explicit Tournament(const Brief& brief)
      : brief_(brief),
        bound_(least_paths(brief.nodes, brief.degree).mean + 1e-12),
        best_(circulant(brief.nodes, brief.degree)) {}

  void run() {
    const std::vector<Symmetry> all = symmetries_for(brief_.nodes, brief_.degree);
    // About a hundredth of a second, and on large graphs some hundred steps.
    for (double first_work = std::max(2e7, 4e3 * brief_.nodes * brief_.degree); !is_over(); first_work *= 2) {
      std::vector<Candidate> field;
      for (std::size_t i = 0; i < std::max<std::size_t>(all.size(), 16); ++i) field.push_back({all[i % all.size()]});
      for (double work = first_work; field.size() >= 4 && !is_over(); work *= 2) {
        play_round(field, work);
        std::ranges::stable_sort(field, {}, &Candidate::mean);
        field.resize((field.size() + 1) / 2);
      }
    }
  }

  void stop() { is_stopped_ = true; }

  Designed best() {
    const std::scoped_lock lock(mutex_);
    return best_;
  }

 private:
  struct Candidate {
    Symmetry symmetry;
    double mean = HUGE_VAL;
  };

  bool is_over() const { return is_stopped_ || perfect_run_ != UINT64_MAX; }

  void play_round(std::vector<Candidate>& field, double work) {
    std::atomic<std::uint64_t> next = runs_;
    const auto take_runs = [&] {
      for (std::uint64_t run = 0; (run = next++) < runs_ + field.size();) {
        // Of two runs that would meet the bound the earlier counts, even if it takes longer.
        const auto must_stop = [&] { return is_stopped_ || run > perfect_run_; };
        if (must_stop()) return;
        Candidate& entrant = field[run - runs_];
        std::optional<Annealed> found =
            anneal({brief_.nodes, brief_.degree, entrant.symmetry, work, brief_.seed << 32 | run}, must_stop);
        if (!found) continue;
        entrant.mean = std::min(entrant.mean, found->mean);
        offer({std::move(*found), entrant.symmetry}, run);
      }
    };
    std::vector<std::future<void>> helpers;
    for (int core = 1; core < usable_cpus(); ++core) helpers.push_back(std::async(std::launch::async, take_runs));
    take_runs();
    for (std::future<void>& helper : helpers) helper.get();
    runs_ += field.size();
  }

  void offer(Designed found, std::uint64_t run) {
    const std::scoped_lock lock(mutex_);
    if (std::pair(found.mean, run) >= std::pair(best_.mean, best_run_)) return;
    best_ = std::move(found);
    best_run_ = run;
    if (best_.mean <= bound_) perfect_run_ = run;
  }

  Brief brief_;
  double bound_;
  std::mutex mutex_;
  Designed best_;
  std::uint64_t best_run_ = 0;
  std::uint64_t runs_ = 1;
  std::atomic<std::uint64_t> perfect_run_ = best_.mean <= bound_ ? 0 : UINT64_MAX;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace

void vet_brief(const Brief& brief) {
  const auto [nodes, degree, seconds, seed] = brief;
  if (degree >= nodes)
    throw Error(
        fmt::format("{} nodes cannot have {} neighbours each; use a degree up to {}", nodes, degree, nodes - 1));
  if (degree == 1 && nodes > 2) throw Error("a degree of 1 connects only 2 nodes; use 2 or more");
  if (nodes % 2 == 1 && degree % 2 == 1)
    throw Error(
        fmt::format("{} nodes of degree {} would leave half a link over; make one of the two even", nodes, degree));
  if (static_cast<std::size_t>(nodes) * degree / 2 > Graph::most_links)
    throw Error(fmt::format("that makes over {} links; use fewer nodes or a lower degree", Graph::most_links));
}

Designed design_graph(const Brief& brief, FunctionRef<bool(const Designed&, double seconds)> report) {
  const DesignClock::time_point start = DesignClock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(DesignClock::now() - start).count(); };
  Tournament tournament(brief);
  std::future<void> search = std::async(std::launch::async, [&] { tournament.run(); });
  while (search.wait_for(std::chrono::duration<double>(std::clamp(brief.seconds - elapsed(), 0.001, 0.2))) !=
         std::future_status::ready) {
    if (elapsed() >= brief.seconds || !report(tournament.best(), elapsed())) tournament.stop();
  }
  search.get();
  return tournament.best();
}

}  // namespace tutti::tools
