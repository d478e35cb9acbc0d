#include "coll/hier/gpu_slices.hpp"

namespace tutti {
namespace {

/// A step among the GPUs then takes long beside its barriers.
constexpr std::size_t usual_slice_bytes = mib;
/// Slices start where a whole warp's loads are aligned.
constexpr std::size_t unit_bytes = 512;
constexpr int most_slice_lanes = 4;
constexpr int most_gpus = 16;

/// The memory in which each lane works on this rank's slice.
class SliceLanes {
 public:
  /// `longest_bytes` is the most that one rank has of a vector.
  SliceLanes(HierContext& context, Collective scheduled, const Call& call, NodeGpus& gpus, std::size_t longest_bytes)
      : index(context.node_layout.index_on_node(context.rank)),
        cut(context.cut({round_up(longest_bytes, unit_bytes),
                         context.settings.segment_bytes != 0 ? context.settings.segment_bytes : usual_slice_bytes,
                         area_count, unit_bytes, most_slice_lanes})),
        context_(context),
        call_(call),
        selection_(context.choose({scheduled, longest_bytes, false})),
        pinned_(gpus.take_pinned(cut.lanes * cut.piece_bytes)) {
    Scratch scratch(Scratch::Half::pipeline, cut.lanes * area_count * cut.piece_bytes);
    for (int lane = 0; lane < cut.lanes; ++lane)
      areas_[lane] = {own(lane), scratch.take(cut.piece_bytes), scratch.take(cut.piece_bytes)};
  }

  std::byte* own(int lane) const { return pinned_ + lane * cut.piece_bytes; }

  void start(std::size_t segment, int lane, std::size_t bytes, int root_node) const {
    if (bytes == 0) return;
    context_.start_on_vector(selection_, segment, lane, areas_[lane], bytes, call_.reduction, {.turn = index},
                             root_node);
  }

  const int index;
  const Segmentation cut;

 private:
  HierContext& context_;
  const Call& call_;
  const NetworkSelection& selection_;
  std::byte* pinned_;
  std::array<std::array<std::byte*, area_count>, most_slice_lanes> areas_{};
};

void allreduce_or_bcast(HierContext& context, Collective collective, const Call& call, NodeGpus& gpus) {
  const NodeLayout& node_layout = context.node_layout;
  const std::size_t bytes = call.send.first.bytes;
  std::vector<Span> slices(node_layout.members(context.node).size());
  const SliceLanes lanes(context, collective, call, gpus, divide_up(bytes, slices.size()));
  const auto own_slice_in = [&](std::size_t segment) {
    for (std::size_t index = 0; index < slices.size(); ++index)
      slices[index] = Span::piece(segment * slices.size() + index, lanes.cut.piece_bytes, bytes);
    return slices[lanes.index];
  };
  const bool is_bcast = collective == Collective::bcast;
  const int root_node = is_bcast ? node_layout.node_of(call.root) : 0;
  const bool is_source = is_bcast && context.node == root_node;
  if (is_source) gpus.bcast(node_layout.index_on_node(call.root));

  const auto up = [&](std::size_t segment, int lane) {
    const Span own = own_slice_in(segment);
    if (!is_bcast) gpus.reduce(slices, lanes.own(lane));
    if (is_source) gpus.fetch(own, lanes.own(lane));
    lanes.start(segment, lane, own.bytes, root_node);
  };
  const auto down = [&](std::size_t segment, int lane) {
    own_slice_in(segment);
    if (!is_source) gpus.share(slices, lanes.own(lane));
  };
  context.pipeline(lanes.cut, up, down);
}

/// A segment has one piece of each block that belongs to one node, to which it is reduced. The nodes take turns.
void reduce_scatter(HierContext& context, const Call& call, NodeGpus& gpus) {
  const NodeLayout& node_layout = context.node_layout;
  std::vector<std::size_t> starts(node_layout.size() + 1);
  for (int rank = 0; rank < node_layout.size(); ++rank) starts[rank + 1] = starts[rank] + call.send[rank].bytes;
  const SliceLanes lanes(context, Collective::reduce, call, gpus, call.send.longest_bytes(node_layout.size()));
  const std::size_t nodes = node_layout.nodes();
  Segmentation cut = lanes.cut;
  cut.segments *= nodes;
  const auto piece_of = [&](std::size_t segment, int rank) { return cut.span(segment / nodes, call.send[rank].bytes); };

  std::vector<Span> slices;
  const auto up = [&](std::size_t segment, int lane) {
    const auto node = narrow<int>(segment % nodes);
    slices.clear();
    for (const int rank : node_layout.members(node)) {
      const Span piece = piece_of(segment, rank);
      slices.push_back({starts[rank] + piece.position, piece.bytes});
    }
    gpus.reduce(slices, lanes.own(lane));
    lanes.start(segment, lane, slices[lanes.index].bytes, node);
  };
  const auto down = [&](std::size_t segment, int lane) {
    if (std::cmp_equal(segment % nodes, context.node)) gpus.deliver(piece_of(segment, context.rank), lanes.own(lane));
  };
  context.pipeline(cut, up, down);
}

}  // namespace

bool suits_gpus(Collective collective, const NodeLayout& node_layout) {
  const Collective plain = plain_form(collective);
  const int ranks = node_layout.widest();
  return (plain == Collective::allreduce || plain == Collective::bcast || plain == Collective::reduce_scatter) &&
         ranks > 1 && ranks <= most_gpus && ranks * node_layout.nodes() == node_layout.size() &&
         !node_layout.has_slow_ranks();
}

void run_on_gpus(HierContext& context, Collective collective, const Call& call, NodeGpus& gpus) {
  plain_form(collective) == Collective::reduce_scatter ? reduce_scatter(context, call, gpus)
                                                       : allreduce_or_bcast(context, collective, call, gpus);
}

void stream_bcast_on_gpus(HierContext& context, const Call& call, NodeGpus& gpus, std::size_t segment_bytes,
                          FunctionRef<void(std::span<std::byte>)> between) {
  const NodeLayout& node_layout = context.node_layout;
  const int leader = node_layout.leader_for(context.node, {});
  const bool leads = context.rank == leader;
  const bool is_source = context.node == node_layout.node_of(call.root);
  if (is_source) gpus.bcast(node_layout.index_on_node(call.root));
  if (is_source && !leads) return;

  std::byte* pinned = gpus.take_pinned(segment_bytes);
  const std::size_t bytes = call.send.first.bytes;
  std::vector<Span> slices(node_layout.members(context.node).size());
  for (std::size_t segment = 0; segment * segment_bytes < bytes; ++segment) {
    const Span span = Span::piece(segment, segment_bytes, bytes);
    if (is_source) gpus.fetch(span, pinned);
    if (leads) between({pinned, span.bytes});
    if (is_source) continue;
    const auto own = slices.begin() + node_layout.index_on_node(leader);
    std::fill(slices.begin(), own, Span{span.position});
    std::fill(own, slices.end(), Span{span.end()});
    *own = span;
    gpus.share(slices, pinned);
  }
}

}  // namespace tutti
