#include "coll/hier/rows.hpp"

namespace tutti {
namespace {

class Rows {
 public:
  Rows(HierContext& context, Collective collective, std::size_t block_bytes, const Call& call)
      : context_(context),
        node_layout_(context.node_layout),
        call_(call),
        plain_(plain_form(collective)),
        block_bytes_(block_bytes),
        all_(has_block_per_reader(collective) ? call.send : call.receive),
        has_all_(!has_root(collective) || context.rank == call.root) {}

  void run() {
    const int ranks = node_layout_.size();
    const bool reduces = plain_ == Collective::reduce_scatter;
    std::size_t blocks = ranks;
    if (block_bytes_ == 0)
      blocks = std::ranges::count_if(node_layout_.ranks(), [&](int rank) { return length(rank) > 0; });
    const std::size_t longest = block_bytes_ > 0 ? block_bytes_ : all_.longest_bytes(ranks);
    const std::size_t total = block_bytes_ > 0 ? block_bytes_ * ranks : all_.total_bytes(ranks);
    context_.algorithm = "ring";
    if (total == 0) return;

    selection_ = &context_.choose({plain_, total, reduces && !call_.reduction.commutes()});
    const std::size_t areas = areas_for(plain_);
    const std::size_t wanted = piece_of_row(longest, total, selection_->segment_bytes);
    cut_ = context_.cut({longest, wanted, areas * blocks, call_.reduction.element_bytes});
    Scratch scratch(Scratch::Half::pipeline, cut_.lanes * areas * blocks * cut_.piece_bytes);
    for (int lane = 0; lane < cut_.lanes; ++lane) {
      for (std::size_t area = 0; area < areas; ++area)
        spaces_[lane].areas[area] = scratch.take(blocks * cut_.piece_bytes);
    }
    context_.pipeline(
        cut_, [&](std::size_t segment, int lane) { up(segment, lane); },
        [&](std::size_t segment, int lane) { down(segment, lane); });
  }

 private:
  std::size_t length(int rank) const { return block_bytes_ > 0 ? block_bytes_ : all_[rank].bytes; }
  Span span_of(std::size_t segment, int rank) const { return cut_.span(segment, length(rank)); }
  std::span<std::byte> row(int lane, Area area = Area::data) const {
    return spaces_[lane][{0, node_layout_.nodes(), area}];
  }

  void turn_to(std::size_t segment) {
    leader_choice_ = has_root(plain_) ? Leaders{.root = call_.root} : context_.preferences.leaders_of(segment);
    leader_ = node_layout_.leader_for(context_.node, leader_choice_);
  }

  void lay_out(std::size_t segment, int lane) {
    std::size_t* offsets = context_.offsets(lane, node_layout_.nodes());
    for (int node = 0; node < node_layout_.nodes(); ++node) {
      const std::span<const int> members = node_layout_.members(node);
      std::size_t& end = offsets[node + 1] = offsets[node];
      if (block_bytes_ > 0) end += members.size() * cut_.span(segment).bytes;
      for (std::size_t i = 0; block_bytes_ == 0 && i < members.size(); ++i) end += span_of(segment, members[i]).bytes;
    }
    spaces_[lane].offsets = offsets;
  }

  /// The ranges of this node's ranks within the node's cell.
  Blocks node_blocks(std::size_t segment, int lane) const {
    std::byte* at = spaces_[lane][{context_.node, 1}].data();
    if (const std::size_t bytes = cut_.span(segment).bytes; block_bytes_ > 0)
      return {{at, bytes}, static_cast<std::ptrdiff_t>(bytes)};
    auto next = context_.incoming.begin();
    for (const int rank : node_layout_.members(context_.node))
      at += (*next++ = {at, span_of(segment, rank).bytes}).bytes;
    return {.list = context_.incoming.data()};
  }

  template <class Visit>
  void for_each_piece(std::size_t segment, std::byte* at, Visit visit) const {
    for (const int rank : node_layout_.ranks()) {
      const Span span = span_of(segment, rank);
      visit(rank, span, std::exchange(at, at + span.bytes));
    }
  }

  void collect_on_node(std::size_t segment, int lane) {
    const Blocks blocks = node_blocks(segment, lane);
    const Buffer& input = call_.send.first;
    const Span span = span_of(segment, context_.rank);
    Buffer own = blocks[node_layout_.index_on_node(context_.rank)];
    // Only in an allgatherv can a rank's own two counts differ.
    context_.check_fit(input.bytes, {.bytes = length(context_.rank)});
    if (input.bytes >= span.end()) {
      own.data = shifted(input.view(span.position, span.bytes, own.data), 0);
    } else if (const Span part = cut_.span(segment, input.bytes); span.bytes > 0) {
      call_.receive[context_.rank].read(span.position, own.data, span.bytes);
      if (part.bytes > 0) input.read(part.position, own.data, part.bytes);
    }
    context_.on_node(block_bytes_ > 0 ? Collective::gather : Collective::gatherv,
                     {.send = {own},
                      .receive = context_.rank == leader_ ? blocks : Blocks{},
                      .root = node_layout_.index_on_node(leader_)});
  }

  void scatter_on_node(std::size_t segment, int lane) {
    const Blocks blocks = node_blocks(segment, lane);
    const Buffer& output = call_.receive.first;
    const Span span = span_of(segment, context_.rank);
    // The input of a scatter's root may be read-only, and in place it is also its output.
    const bool wants = plain_ != Collective::scatter || !call_.in_place;
    const bool is_direct = wants && output.is_run() && output.bytes >= span.end();
    const Buffer own = is_direct ? Buffer{shifted(output.data, span.position), span.bytes}
                                 : blocks[node_layout_.index_on_node(context_.rank)];
    context_.on_node(block_bytes_ > 0 ? Collective::scatter : Collective::scatterv,
                     {.send = context_.rank == leader_ ? blocks : Blocks{},
                      .receive = {own},
                      .root = node_layout_.index_on_node(leader_)});
    context_.check_fit(length(context_.rank), output);
    if (wants && !is_direct) output.write_within(span, own.data);
  }

  void up(std::size_t segment, int lane) {
    turn_to(segment);
    lay_out(segment, lane);
    const bool reduces = plain_ == Collective::reduce_scatter;
    const std::span<std::byte> packed = row(lane, reduces ? Area::spare : Area::data);
    if (!has_block_per_reader(plain_)) {
      collect_on_node(segment, lane);
    } else if (has_all_) {
      for_each_piece(segment, packed.data(),
                     [&](int rank, Span span, std::byte* at) { all_[rank].read(span.position, at, span.bytes); });
    }
    if (reduces) context_.reduce_on_node(packed.data(), row(lane).data(), packed.size(), call_.reduction, leader_);
    if (context_.rank != leader_) return;
    const Position position{context_.node, node_layout_.nodes(),
                            leader_choice_.root >= 0 ? node_layout_.node_of(leader_choice_.root) : 0,
                            node_layout_.nodes(), Position::variant_of(segment)};
    context_.executor.start(
        lane, {selection_->generate(position), spaces_[lane], &node_layout_, leader_choice_, &call_.reduction});
  }

  void down(std::size_t segment, int lane) {
    turn_to(segment);
    if (has_block_per_reader(plain_)) return scatter_on_node(segment, lane);
    if (plain_ == Collective::allgather) context_.bcast_on_node(row(lane).data(), row(lane).size(), leader_);
    if (!has_all_) return;
    for_each_piece(segment, row(lane).data(), [&](int rank, Span span, const std::byte* at) {
      context_.check_fit(length(rank), all_[rank]);
      if (rank != context_.rank || !call_.in_place) all_[rank].write_within(span, at);
    });
  }

  HierContext& context_;
  const NodeLayout& node_layout_;
  const Call& call_;
  Collective plain_;
  std::size_t block_bytes_;
  const Blocks& all_;  ///< the side with a block for each rank
  bool has_all_;
  Leaders leader_choice_;  ///< of the current segment
  int leader_ = 0;
  const NetworkSelection* selection_ = nullptr;
  Segmentation cut_{};
  std::array<Workspace, Executor::most_lanes> spaces_;
};

}  // namespace

void run_row(HierContext& context, Collective collective, std::size_t block_bytes, const Call& call) {
  Rows(context, collective, block_bytes, call).run();
}

}  // namespace tutti
