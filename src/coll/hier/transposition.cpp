#include "coll/hier/transposition.hpp"

#include "base/assert.hpp"

namespace tutti {
namespace {

class Transposition {
 public:
  Transposition(HierContext& context, std::size_t block_bytes, const Call& call)
      : context_(context),
        node_layout_(context.node_layout),
        call_(call),
        block_bytes_(block_bytes),
        width_(context.outgoing.size()) {}

  bool run() {
    selection_ = &context_.choose({Collective::alltoall, block_bytes_ * node_layout_.widest() * node_layout_.size()});
    const Transposing& plan = plan_.emplace(node_layout_, *selection_);
    const Segmentation::Needs needs = plan.needs(block_bytes_);
    if (needs.scratch_per_byte > context_.budget_bytes()) return false;

    cut_ = context_.cut(needs);
    Scratch scratch(Scratch::Half::pipeline, cut_.lanes * needs.scratch_per_byte * cut_.piece_bytes);
    own_ = scratch.take(node_layout_.size() * cut_.piece_bytes);
    pool_ = scratch.take(plan.held_blocks * cut_.piece_bytes);
    for (int lane = 0; lane < cut_.lanes; ++lane) {
      for (std::size_t area = 0; area < plan.areas(); ++area)
        spaces_[lane].areas[area] = scratch.take(plan.held_blocks * cut_.piece_bytes);
    }
    served_ = served_by(context_.rank);
    context_.pipeline(
        cut_, [&](std::size_t segment, int lane) { up(cut_.span(segment), lane); },
        [&](std::size_t segment, int lane) { down(cut_.span(segment), lane); });
    return true;
  }

 private:
  /// The nodes that a rank of this node serves as a leader.
  Cells served_by(int rank) const {
    const std::span<const int> leaders =
        node_layout_.leaders(context_.node).first(plan_->active_leaders(context_.node));
    const std::size_t agent = std::ranges::lower_bound(leaders, rank) - leaders.begin();
    if (agent == leaders.size() || leaders[agent] != rank) return {};
    const auto first_of = [&](std::size_t one) {
      return narrow<int>(divide_up(one * node_layout_.nodes(), leaders.size()));
    };
    return {first_of(agent), first_of(agent + 1) - first_of(agent)};
  }

  std::size_t ranks_in(Cells nodes) const { return node_layout_.start(nodes.end()) - node_layout_.start(nodes.first); }

  /// The pool has a row for each rank of this node, with a piece for each rank on the nodes that this rank serves.
  std::byte* in_pool(std::size_t member, int node, std::size_t bytes) const {
    return pool_ + (member * ranks_in(served_) + ranks_in({served_.first, node - served_.first})) * bytes;
  }

  void exchange_on_node(std::size_t bytes, bool is_up) {
    std::vector<Buffer>& own_parts = is_up ? context_.outgoing : context_.incoming;
    std::vector<Buffer>& pool_rows = is_up ? context_.incoming : context_.outgoing;
    for (std::size_t member = 0; member < width_; ++member) {
      const Cells nodes = served_by(node_layout_.members(context_.node)[member]);
      own_parts[member] = {own_ + node_layout_.start(nodes.first) * bytes, ranks_in(nodes) * bytes};
      pool_rows[member] = {in_pool(member, served_.first, bytes), ranks_in(served_) * bytes};
    }
    context_.on_node(Collective::alltoallv,
                     {.send = {.list = context_.outgoing.data()}, .receive = {.list = context_.incoming.data()}});
  }

  /// A cell has a row for each sender, with a piece for each receiver.
  void up(Span span, int lane) {
    std::byte* at = own_;
    for (const int rank : node_layout_.ranks())
      call_.send[rank].read(span.position, std::exchange(at, at + span.bytes), span.bytes);
    exchange_on_node(span.bytes, true);
    if (served_.count == 0) return;

    std::size_t* offsets = context_.offsets(lane, node_layout_.nodes());
    spaces_[lane].offsets = offsets;
    for (int node = 0; node < node_layout_.nodes(); ++node) {
      const std::size_t row_bytes =
          node >= served_.first && node < served_.end() ? ranks_in({node, 1}) * span.bytes : 0;
      offsets[node + 1] = offsets[node] + (plan_->is_padded ? span.bytes * node_layout_.widest() * node_layout_.widest()
                                                            : width_ * row_bytes);
      std::byte* cell = spaces_[lane][{node, 1}].data();
      for (std::size_t member = 0; member < width_ && row_bytes > 0; ++member)
        copy_bytes(cell + member * row_bytes, in_pool(member, node, span.bytes), row_bytes);
    }
    const Position position{.node = context_.node, .nodes = node_layout_.nodes(), .cells = node_layout_.nodes()};
    context_.executor.start(lane, {selection_->generate(position),
                                   spaces_[lane],
                                   &node_layout_,
                                   {.facing = plan_->is_padded ? -1 : context_.node}});
  }

  void down(Span span, int lane) {
    for (int node = served_.first; node < served_.end(); ++node) {
      const std::byte* from = spaces_[lane][{node, 1, Area::spare}].data();
      for (std::size_t sender = 0; sender < ranks_in({node, 1}); ++sender) {
        for (std::size_t member = 0; member < width_; ++member, from += span.bytes)
          copy_bytes(in_pool(member, node, span.bytes) + sender * span.bytes, from, span.bytes);
      }
    }
    exchange_on_node(span.bytes, false);
    const std::byte* at = own_;
    for (const int rank : node_layout_.ranks())
      call_.receive[rank].write_within(span, std::exchange(at, at + span.bytes));
    context_.check_fit(block_bytes_, call_.receive.first);
  }

  HierContext& context_;
  const NodeLayout& node_layout_;
  const Call& call_;
  std::size_t block_bytes_;
  std::size_t width_;  ///< the number of ranks on this node
  const NetworkSelection* selection_ = nullptr;
  std::optional<Transposing> plan_;
  Segmentation cut_{};
  Cells served_;
  std::byte* own_ = nullptr;  ///< this rank's pieces, in the order of the node layout
  std::byte* pool_ = nullptr;
  std::array<Workspace, Executor::most_lanes> spaces_;
};

}  // namespace

bool run_transposition(HierContext& context, std::size_t block_bytes, const Call& call) {
  return Transposition(context, block_bytes, call).run();
}

}  // namespace tutti
