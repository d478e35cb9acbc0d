#include "team/league/transposition.hpp"

namespace tutti {
namespace {

class Transposition {
 public:
  Transposition(Play& play, std::size_t block_bytes, const Call& call)
      : play_(play), lineup_(play.lineup), call_(call), block_bytes_(block_bytes), width_(play.outgoing.size()) {}

  bool run() {
    const std::size_t widest = lineup_.widest();
    tactic_ = &play_.choose({Collective::alltoall, block_bytes_ * widest * lineup_.size()});
    is_padded_ = tactic_->algorithm->needs_equal_cells;
    // No leader of any node holds more blocks than this.
    std::size_t held = 0;
    for (int node = 0; node < lineup_.nodes(); ++node) {
      const std::size_t faced = divide_up(lineup_.nodes(), agents(node));
      held = std::max(held, faced * widest * (is_padded_ ? widest : lineup_.members(node).size()));
    }
    const std::size_t areas = is_padded_ ? area_count : 2;
    const std::size_t scratch_per_byte = (areas + 1) * held + lineup_.size();
    if (scratch_per_byte > play_.budget_bytes()) return false;

    cut_ = play_.cut({block_bytes_, divide_up(tactic_->segment_bytes, widest * lineup_.size()), scratch_per_byte});
    Scratch scratch(Scratch::Half::pipeline, cut_.lanes * scratch_per_byte * cut_.piece_bytes);
    own_ = scratch.take(lineup_.size() * cut_.piece_bytes);
    pool_ = scratch.take(held * cut_.piece_bytes);
    for (int lane = 0; lane < cut_.lanes; ++lane) {
      for (std::size_t area = 0; area < areas; ++area)
        spaces_[lane].areas[area] = scratch.take(held * cut_.piece_bytes);
    }
    faced_ = faced_by(play_.rank);
    play_.pipeline(
        cut_, [&](std::size_t segment, int lane) { up(cut_.span(segment), lane); },
        [&](std::size_t segment, int lane) { down(cut_.span(segment), lane); });
    return true;
  }

 private:
  /// A schedule that forwards cells needs them all on one rank.
  int agents(int node) const { return is_padded_ ? 1 : lineup_.agents(node); }

  /// The nodes that a rank of this node faces.
  Cells faced_by(int rank) const {
    const std::span<const int> leaders = lineup_.leaders(play_.node).first(agents(play_.node));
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
          offsets[node] + (is_padded_ ? span.bytes * lineup_.widest() * lineup_.widest() : width_ * row_bytes);
      std::byte* cell = spaces_[lane][{node, 1}].data();
      for (std::size_t member = 0; member < width_ && row_bytes > 0; ++member)
        copy_bytes(cell + member * row_bytes, in_pool(member, node, span.bytes), row_bytes);
    }
    const Seat seat{.node = play_.node, .nodes = lineup_.nodes(), .cells = lineup_.nodes()};
    play_.executor.start(lane,
                         {tactic_->generate(seat), spaces_[lane], &lineup_, {.facing = is_padded_ ? -1 : play_.node}});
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
    for (const int rank : lineup_.ranks()) Play::deliver(call_.receive[rank], span, std::exchange(at, at + span.bytes));
    play_.check_fit(block_bytes_, call_.receive.first);
  }

  Play& play_;
  const Lineup& lineup_;
  const Call& call_;
  std::size_t block_bytes_;
  std::size_t width_;  ///< of this node
  const Tactic* tactic_ = nullptr;
  bool is_padded_ = false;
  Cut cut_{};
  Cells faced_;
  std::byte* own_ = nullptr;  ///< this rank's stretches, in the order of the lineup
  std::byte* pool_ = nullptr;
  std::array<Workspace, Executor::most_lanes> spaces_;
};

}  // namespace

bool run_transposition(Play& play, std::size_t block_bytes, const Call& call) {
  return Transposition(play, block_bytes, call).run();
}

}  // namespace tutti
