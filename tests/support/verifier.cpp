#include "support/verifier.hpp"

#include <deque>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace tutti {
namespace {

/// What is in a cell: one block, reduced over some nodes' inputs. The set of nodes is known exactly while they are
/// consecutive and in order, and else by its size and the sum of the nodes' hashes.
struct Symbol {
  static constexpr std::uint16_t unordered = UINT16_MAX;

  std::uint32_t names = 0;
  std::uint16_t block = 0;
  std::uint16_t inputs = 0;  ///< 0 in a cell that was never written
  std::uint16_t first = 0;

  static Symbol input(int node, int block) {
    std::uint32_t name = (node + 1) * 0x9e3779b9U;
    name = (name ^ (name >> 15)) * 0x85ebca6bU;
    return {name ^ (name >> 13), static_cast<std::uint16_t>(block), 1, static_cast<std::uint16_t>(node)};
  }

  Symbol then(const Symbol& right) const {
    return {names + right.names, block, static_cast<std::uint16_t>(std::min(inputs + right.inputs, +unordered)),
            first != unordered && first + inputs == right.first ? first : unordered};
  }
};

class Verifier {
 public:
  Verifier(const Claim& claim, FunctionRef<Schedule(Position)> generate) : claim_(claim), nodes_(claim.nodes) {
    for (int node = 0; node < claim.nodes; ++node) {
      nodes_[node].schedule = generate({node, claim.nodes, claim.root, claim.cells, claim.variant});
      for (int cell = 0; cell < claim.cells; ++cell) {
        if (has_input(node, cell)) *row(node, {cell, 1}) = Symbol::input(node, cell);
      }
      ready_.push_back(node);
      prefixes_.push_back(node == 0 ? Symbol::input(0, 0) : prefixes_.back().then(Symbol::input(node, 0)));
    }
  }

  void run() {
    for (; !ready_.empty(); ready_.pop_front()) advance(ready_.front());
    for (int node = 0; node < claim_.nodes; ++node) {
      if (nodes_[node].unmatched > 0) fail(node, "waits for ever");
    }
    for (int node = 0; node < claim_.nodes; ++node) {
      for (int cell = 0; cell < claim_.cells; ++cell) check_result(node, cell);
    }
  }

 private:
  struct Post {
    Step step;
    bool is_matched;
  };

  struct Node {
    Schedule schedule;
    std::array<std::vector<Symbol>, area_count> areas;
    std::vector<Post> posts;
    int unmatched = 0;
    bool is_waiting = false;
  };

  [[noreturn]] static void fail(int node, const std::string& fault) {
    throw Error("node " + std::to_string(node) + " " + fault);
  }

  bool has_input(int node, int cell) const {
    using enum Collective;
    if (claim_.collective == bcast || claim_.collective == scatter) return node == claim_.root;
    return (claim_.collective != gather && claim_.collective != allgather) || cell == node;
  }

  Symbol* row(int node, Cells cells) {
    if (cells.first < 0 || cells.count < 0 || cells.end() > claim_.cells) fail(node, "names cells that do not exist");
    std::vector<Symbol>& area = nodes_[node].areas[static_cast<std::size_t>(cells.area)];
    area.resize(claim_.cells);
    return area.data() + cells.first;
  }

  void check_use(int node, Cells cells, bool writes) {
    for (const auto& [post, is_matched] : nodes_[node].posts) {
      if (post.cells.area == cells.area && post.cells.first < cells.end() && cells.first < post.cells.end() &&
          (writes || post.kind == Step::Kind::receive))
        fail(node, "touches a cell that is on its way");
    }
    const Symbol* symbols = row(node, cells);
    if (!writes && std::any_of(symbols, symbols + cells.count, [](const Symbol& one) { return one.inputs == 0; }))
      fail(node, "reads a cell that holds nothing");
  }

  void post(int node, const Step& step) {
    if (step.peer < 0 || step.peer >= claim_.nodes || step.peer == node) fail(node, "names a peer that does not exist");
    const bool sends = step.kind == Step::Kind::send;
    check_use(node, step.cells, !sends);
    Node& peer = nodes_[step.peer];
    const auto match = std::ranges::find_if(peer.posts, [&](const Post& other) {
      return !other.is_matched && other.step.peer == node && other.step.kind != step.kind;
    });
    nodes_[node].posts.push_back({step, match != peer.posts.end()});
    if (match == peer.posts.end()) {
      ++nodes_[node].unmatched;
      return;
    }
    // Only an alltoall may move a block to another cell, since cells differ in size.
    const Cells far_cells = match->step.cells;
    if (far_cells.count != step.cells.count ||
        (far_cells.first != step.cells.first && claim_.collective != Collective::alltoall))
      fail(node, "and its peer mean different cells");
    Symbol* near = row(node, step.cells);
    Symbol* far = row(step.peer, far_cells);
    std::copy_n(sends ? near : far, step.cells.count, sends ? far : near);
    match->is_matched = true;
    if (--peer.unmatched == 0 && std::exchange(peer.is_waiting, false)) ready_.push_back(step.peer);
  }

  void work(int node, const Step& step) {
    if (step.source.count != step.cells.count || step.source.area == step.cells.area)
      fail(node, "combines cells that do not fit");
    check_use(node, step.source, false);
    check_use(node, step.cells, true);
    if (step.kind != Step::Kind::copy) check_use(node, step.cells, false);
    Symbol* to = row(node, step.cells);
    const Symbol* from = row(node, step.source);
    for (int i = 0; i < step.cells.count; ++i) {
      if (step.kind != Step::Kind::copy && to[i].block != from[i].block) fail(node, "reduces different blocks");
      to[i] = step.kind == Step::Kind::copy          ? from[i]
              : step.kind == Step::Kind::reduce_left ? from[i].then(to[i])
                                                     : to[i].then(from[i]);
    }
  }

  void advance(int node) {
    Node& own = nodes_[node];
    own.posts.clear();
    while (const Step* step = own.schedule.next()) {
      if (step->kind == Step::Kind::wait) {
        own.is_waiting = own.unmatched > 0;
        if (own.is_waiting) return;
        own.posts.clear();
      } else if (step->cells.count != 0) {
        step->has_peer() ? post(node, *step) : work(node, *step);
      }
    }
  }

  void expect(int node, Cells cell, Symbol wanted, int block) {
    const Symbol found = *row(node, cell);
    if (found.block != block || found.inputs != wanted.inputs || found.names != wanted.names)
      fail(node, "ends with the wrong inputs in cell " + std::to_string(cell.first));
    if (claim_.keeps_order && found.first != wanted.first) fail(node, "reduces out of order");
  }

  void check_result(int node, int cell) {
    using enum Collective;
    const Collective collective = claim_.collective;
    if ((collective == reduce || collective == gather) && node != claim_.root) return;
    if ((collective == scatter || collective == reduce_scatter) && cell != node) return;
    if (collective == alltoall) return expect(node, {cell, 1, Area::spare}, Symbol::input(cell, 0), node);
    if (collective == exscan)
      return node > 0 ? expect(node, {cell, 1, Area::extra}, prefixes_[node - 1], cell) : void();
    const int source = collective == bcast || collective == scatter ? claim_.root : cell;
    expect(node, {cell, 1}, is_reduction(collective) ? prefixes_.back() : Symbol::input(source, 0), cell);
  }

  Claim claim_;
  std::vector<Node> nodes_;
  std::deque<int> ready_;
  std::vector<Symbol> prefixes_;  ///< the inputs up to each node, reduced
};

}  // namespace

void verify(const Claim& claim, FunctionRef<Schedule(Position)> generate) { Verifier(claim, generate).run(); }

}  // namespace tutti
