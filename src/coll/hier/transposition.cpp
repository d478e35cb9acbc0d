#include "coll/hier/transposition.hpp"

namespace tutti {
namespace {

class Transposition {
 public:
  Transposition(Play& play, std::size_t block_bytes, const Call& call)
      : play_(play), lineup_(play.lineup), call_(call), block_bytes_(block_bytes), width_(play.outgoing.size()) {}

  bool run() {
    tactic_ = &play_.choose({Collective::alltoall, block_bytes_ * lineup_.widest() * lineup_.size()});
    const Transposing& plan = plan_.emplace(lineup_, *tactic_);
    const Cut::Needs needs = plan.needs(block_bytes_);
    if (needs.scratch_per_byte > play_.budget_bytes()) return false;

    cut_ = play_.cut(needs);
    Scratch scratch(Scratch::Half::pipeline, cut_.lanes * needs.scratch_per_byte * cut_.piece_bytes);
    own_ = scratch.take(lineup_.size() * cut_.piece_bytes);
    pool_ = scratch.take(plan.held_blocks * cut_.piece_bytes);
    for (int lane = 0; lane < cut_.lanes; ++lane) {
      for (std::size_t area = 0; area < plan.areas(); ++area)
        spaces_[lane].areas[area] = scratch.take(plan.held_blocks * cut_.piece_bytes);
    }
    faced_ = faced_by(play_.rank);
    play_.pipeline(
        cut_, [&](std::size_t segment, int lane) { up(cut_.span(segment), lane); },
        [&](std::size_t segment, int lane) { down(cut_.span(segment), lane); });
    return true;
  }

 private:
  /// The nodes that a rank of this node faces.
  Cells faced_by(int rank) const {
    const std::span<const int> leaders = lineup_.leaders(play_.node).first(plan_->agents(play_.node));
    const std::size_t agent = std::ranges::lower_bound(leaders, rank) - leaders.begin();
    if (agent == leaders.size() || leaders[agent] != rank) return {};
    const auto first_of = [&](std::size_t one) {
      return static_cast<int>(divide_up(one * lineup_.nodes(), leaders.size()));
    };
    return {first_of(agent), first_of(agent + 1) - first_of(agent)};
  }

  std::size_t ranks_in(Cells nodes) const { return lineup_.start(nodes.end()) - lineup_.start(nodes.first); }

  /// The pool has a row for each rank of this node, with a stretch for each rank that this one faces.
  std::byte* in_pool(std::size_t member, int node, std::size_t bytes) const {
    return pool_ + (member * ranks_in(faced_) + ranks_in({faced_.first, node - faced_.first})) * bytes;
  }

  void exchange_on_node(std::size_t bytes, bool is_up) {
    std::vector<Buffer>& own_parts = is_up ? play_.outgoing : play_.incoming;
    std::vector<Buffer>& pool_rows = is_up ? play_.incoming : play_.outgoing;
    for (std::size_t member = 0; member < width_; ++member) {
      const Cells nodes = faced_by(lineup_.members(play_.node)[member]);
      own_parts[member] = {own_ + lineup_.start(nodes.first) * bytes, ranks_in(nodes) * bytes};
      pool_rows[member] = {in_pool(member, faced_.first, bytes), ranks_in(faced_) * bytes};
    }
    play_.on_node(Collective::alltoallv,
                  {.send = {.list = play_.outgoing.data()}, .receive = {.list = play_.incoming.data()}});
  }

  /// A cell has a row for each sender, with a stretch for each receiver.
  void up(Span span, int lane) {
    std::byte* at = own_;
    for (const int rank : lineup_.ranks())
      call_.send[rank].read(span.position, std::exchange(at, at + span.bytes), span.bytes);
    exchange_on_node(span.bytes, true);
    if (faced_.count == 0) return;

    std::size_t* offsets = play_.offsets(lane, lineup_.nodes());
    spaces_[lane].offsets = offsets;
    for (int node = 0; node < lineup_.nodes(); ++node) {
      const std::size_t row_bytes = node >= faced_.first && node < faced_.end() ? ranks_in({node, 1}) * span.bytes : 0;
      offsets[node + 1] =
          offsets[node] + (plan_->is_padded ? span.bytes * lineup_.widest() * lineup_.widest() : width_ * row_bytes);
      std::byte* cell = spaces_[lane][{node, 1}].data();
      for (std::size_t member = 0; member < width_ && row_bytes > 0; ++member)
        copy_bytes(cell + member * row_bytes, in_pool(member, node, span.bytes), row_bytes);
    }
    const Seat seat{.node = play_.node, .nodes = lineup_.nodes(), .cells = lineup_.nodes()};
    play_.executor.start(
        lane, {tactic_->generate(seat), spaces_[lane], &lineup_, {.facing = plan_->is_padded ? -1 : play_.node}});
  }

  void down(Span span, int lane) {
    for (int node = faced_.first; node < faced_.end(); ++node) {
      const std::byte* from = spaces_[lane][{node, 1, Area::spare}].data();
      for (std::size_t sender = 0; sender < ranks_in({node, 1}); ++sender) {
        for (std::size_t member = 0; member < width_; ++member, from += span.bytes)
          copy_bytes(in_pool(member, node, span.bytes) + sender * span.bytes, from, span.bytes);
      }
    }
    exchange_on_node(span.bytes, false);
    const std::byte* at = own_;
    for (const int rank : lineup_.ranks()) call_.receive[rank].write_within(span, std::exchange(at, at + span.bytes));
    play_.check_fit(block_bytes_, call_.receive.first);
  }

  Play& play_;
  const Lineup& lineup_;
  const Call& call_;
  std::size_t block_bytes_;
  std::size_t width_;  ///< of this node
  const Tactic* tactic_ = nullptr;
  std::optional<Transposing> plan_;
  Cut cut_{};
  Cells faced_;
  std::byte* own_ = nullptr;  ///< this rank's stretches, in the order of the lineup
  std::byte* pool_ = nullptr;
  std::array<Workspace, Executor::most_lanes> spaces_;
};

}  // namespace

Transposing::Transposing(const Lineup& lineup, const Tactic& tactic)
    : is_padded(tactic.algorithm->needs_equal_cells), lineup_(lineup), segment_bytes_(tactic.segment_bytes) {
  const std::size_t widest = lineup.widest();
  for (int node = 0; node < lineup.nodes(); ++node) {
    const std::size_t faced = divide_up(lineup.nodes(), agents(node));
    held_blocks = std::max(held_blocks, faced * widest * (is_padded ? widest : lineup.members(node).size()));
  }
}

Cut::Needs Transposing::needs(std::size_t block_bytes) const {
  const std::size_t ranks = lineup_.size();
  return {block_bytes, divide_up(segment_bytes_, lineup_.widest() * ranks), (areas() + 1) * held_blocks + ranks};
}

bool run_transposition(Play& play, std::size_t block_bytes, const Call& call) {
  return Transposition(play, block_bytes, call).run();
}

}  // namespace tutti
