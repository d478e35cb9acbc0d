// A graph with a symmetry is a small one of orbits, each of whose links carries an element of the group: node (a, x)
// has the neighbour (b, x times that element). All nodes of an orbit see the same distances, so one of each is searched
// from.
#include "network/annealer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>
#include <utility>

namespace tutti::tools {
namespace {

using Bits = std::uint64_t;
constexpr std::int64_t disconnected = INT64_MAX;

/// One step of 64 breadth-first searches at once, each in a bit of every word. Returns how many bits are set.
#ifdef __x86_64__
[[gnu::target_clones("popcnt", "default")]]
#endif
std::int64_t
spread(const Bits* __restrict before, Bits* __restrict after, const std::uint16_t* neighbours, int nodes, int degree) {
  std::int64_t reached = 0;
  for (int node = 0; node < nodes; ++node) {
    Bits bits = before[node];
#pragma GCC unroll 4
    for (int i = 0; i < degree; ++i) bits |= before[*neighbours++];
    reached += std::popcount(after[node] = bits);
  }
  return reached;
}

class Annealer {
 public:
  explicit Annealer(const Annealing& plan)
      : plan_(plan),
        group_(plan.symmetry),
        orbits_(plan.nodes / group_.order()),
        ports_(static_cast<std::size_t>(orbits_) * plan.degree),
        neighbours_(static_cast<std::size_t>(plan.nodes) * plan.degree),
        before_(plan.nodes),
        after_(plan.nodes),
        random_(plan.seed) {}

  std::optional<Annealed> run(FunctionRef<bool()> must_stop) {
    if (!start()) return std::nullopt;
    const std::int64_t bound = std::llround(least_paths(plan_.nodes, plan_.degree).mean * (plan_.nodes - 1) * orbits_);
    std::int64_t cost = total_distance();
    std::int64_t least = cost;
    std::vector<Port> best = ports_;
    // The heat follows what it takes for a falling share of the moves that lose to be taken.
    double heat = 1;
    for (double asked = 0; work_ < plan_.work && least > bound;) {
      if (work_ - asked > 1e6 && (asked = work_, must_stop())) break;
      if (!move()) continue;
      const std::int64_t next = total_distance();
      const bool is_taken =
          next <= cost || static_cast<double>(next - cost) < heat * std::exponential_distribution()(random_);
      if (next > cost) {
        const double share = first_share * std::pow(last_share / first_share, work_ / plan_.work);
        heat *= is_taken ? 0.9 : 1 + 0.1 * share;
      }
      is_taken ? void(cost = next) : undo();
      if (cost < least) std::tie(least, best) = std::tie(cost, ports_);
    }
    if (least == disconnected) return std::nullopt;
    for (int port = 0; port < std::ssize(best); ++port) set(port, best[port]);
    return Annealed{graph(), static_cast<double>(least) / orbits_ / (plan_.nodes - 1)};
  }

 private:
  static constexpr double first_share = 0.015;
  static constexpr double last_share = 0.002;

  /// A link's end at an orbit. One that is its own partner carries an involution.
  struct Port {
    int partner = -1;
    int element = 0;
  };

  int orbit_of(int port) const { return port / plan_.degree; }
  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  void set(int port, Port value) {
    changes_.emplace_back(port, ports_[port]);
    ports_[port] = value;
    const int order = group_.order();
    const std::uint16_t* products = group_.times(value.element);
    std::uint16_t* entry = &neighbours_[orbit_of(port) * order * plan_.degree + port % plan_.degree];
    const int first = orbit_of(value.partner) * order;
    for (int node = 0; node < order; ++node, entry += plan_.degree) *entry = first + products[node];
  }

  void join(int one, int other, int element) {
    set(one, {other, element});
    if (one != other) set(other, {one, group_.inverse(element)});
  }

  void undo() {
    for (std::size_t i = changes_.size(); i-- > 0;) set(changes_[i].first, changes_[i].second);
  }

  /// Whether it leads back to its own node, or where another does.
  bool is_wasted(int port) const {
    const int node = orbit_of(port) * group_.order();
    const std::uint16_t* row = &neighbours_[node * plan_.degree];
    const int target = row[port % plan_.degree];
    return target == node || std::count(row, row + plan_.degree, target) > 1;
  }

  /// False if the group has no involution.
  bool fold_back(int port) {
    const std::vector<int>& involutions = group_.involutions();
    if (!involutions.empty()) join(port, port, involutions[below(involutions.size())]);
    return !involutions.empty();
  }

  /// Swaps the ends of two links, or gives one another element. Undoes that unless the graph stays simple.
  bool move(int one) {
    changes_.clear();
    work_ += 16 * group_.order() + 64;
    const int other = below(4) == 0 && group_.order() > 1 ? ports_[one].partner : below(ports_.size());
    const int left = ports_[one].partner;
    const int other_left = ports_[other].partner;
    if (one == other) {
      if (!fold_back(one)) return false;
      if (left != one) fold_back(left);
    } else if (left == other) {
      join(one, other, below(group_.order()));
    } else {
      // The two that are left are joined as if the nodes themselves had swapped their links.
      const int element = below(group_.order());
      const int across = group_.times(ports_[other].element)[group_.times(element)[ports_[left].element]];
      join(one, other, element);
      if (left != one && other_left != other) {
        join(left, other_left, below(2) == 0 ? across : below(group_.order()));
      } else if (left != one || other_left != other) {
        fold_back(left != one ? left : other_left);
      }
    }
    if (std::ranges::none_of(changes_, [&](const auto& change) { return is_wasted(change.first); })) return true;
    undo();
    return false;
  }
  bool move() { return move(below(ports_.size())); }

  /// Pairs the ports at random, and mends the wasted ones. False if that fails.
  bool start() {
    std::vector<int> order(ports_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    for (std::size_t i = 1; i < order.size(); i += 2) join(order[i - 1], order[i], below(group_.order()));
    if (order.size() % 2 == 1 && !fold_back(order.back())) return false;
    for (const int port : order) {
      for (int tries = 0; is_wasted(port); ++tries) {
        if (tries == 1000) return false;
        move(port);
      }
    }
    work_ = 0;
    return true;
  }

  /// From one node of each orbit to all.
  std::int64_t total_distance() {
    std::int64_t total = 0;
    for (int first = 0; first < orbits_; first += 64) {
      const int sources = std::min(orbits_ - first, 64);
      const std::int64_t all = std::int64_t{sources} * plan_.nodes;
      std::ranges::fill(before_, 0);
      for (int source = 0; source < sources; ++source) {
        const int node = (first + source) * group_.order();
        before_[node] |= Bits{1} << source;
        for (int i = 0; i < plan_.degree; ++i) before_[neighbours_[node * plan_.degree + i]] |= Bits{1} << source;
      }
      total += all - sources;
      for (std::int64_t reached = sources * (plan_.degree + 1); reached < all; before_.swap(after_)) {
        total += all - reached;
        work_ += plan_.nodes * (plan_.degree + 2.0);
        const std::int64_t more = spread(before_.data(), after_.data(), neighbours_.data(), plan_.nodes, plan_.degree);
        if (std::exchange(reached, more) == more) return disconnected;
      }
    }
    return total;
  }

  /// Numbered so that a turn of the symmetry adds the same to every node.
  Graph graph() const {
    const auto number_of = [&](int node) {
      const int element = node % group_.order();
      const auto [turns, twists, factor] = plan_.symmetry;
      return (element % turns * twists + element / turns) * orbits_ + node / group_.order();
    };
    Graph made(plan_.nodes);
    for (int entry = 0; entry < std::ssize(neighbours_); ++entry) {
      if (const int node = entry / plan_.degree; node < neighbours_[entry])
        made.link(number_of(node), number_of(neighbours_[entry]));
    }
    return made;
  }

  const Annealing& plan_;
  GroupTable group_;
  int orbits_;
  std::vector<Port> ports_;                ///< by orbit
  std::vector<std::uint16_t> neighbours_;  ///< by orbit, and then by element
  std::vector<std::pair<int, Port>> changes_;
  std::vector<Bits> before_;
  std::vector<Bits> after_;
  std::mt19937_64 random_;
  double work_ = 0;
};

}  // namespace

std::optional<Annealed> anneal(const Annealing& plan, FunctionRef<bool()> must_stop) {
  return Annealer(plan).run(must_stop);
}

}  // namespace tutti::tools
