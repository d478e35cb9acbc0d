#include "coll/hier/vectors.hpp"

#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

/// The memory in which each lane works on its segment.
class VectorLanes {
 public:
  VectorLanes(HierContext& context, const Call& call, std::size_t wanted_bytes, std::size_t areas,
              int most_lanes = Executor::most_lanes)
      : cut(context.cut({call.send.first.bytes, wanted_bytes, areas, call.reduction.element_bytes, most_lanes})),
        context_(context),
        call_(call) {
    Scratch scratch(Scratch::Half::pipeline, cut.lanes * areas * cut.piece_bytes);
    for (int lane = 0; lane < cut.lanes; ++lane) {
      for (std::size_t area = 0; area < areas; ++area) areas_[lane][area] = scratch.take(cut.piece_bytes);
    }
  }

  std::byte* own(int lane, Area area) const { return areas_[lane][static_cast<std::size_t>(area)]; }

  /// The segment's place in the result buffer, or scratch space if that buffer has gaps or this rank has none.
  std::byte* result(int lane, Span span) const {
    return is_in_result() ? call_.receive.first.data + span.position : own(lane, Area::data);
  }
  void keep_result(int lane, Span span) const {
    if (!is_in_result()) call_.receive.first.write_within(span, own(lane, Area::data));
  }

  /// Starts this node's schedule on the segment at `data`.
  void start(const NetworkSelection& selection, std::size_t segment, int lane, std::byte* data, Leaders leader_choice,
             int root_node) const {
    context_.start_on_vector(selection, segment, lane, {data, own(lane, Area::spare), own(lane, Area::extra)},
                             cut.span(segment).bytes, call_.reduction, leader_choice, root_node);
  }

  const Segmentation cut;

 private:
  bool is_in_result() const { return call_.receive.first.is_run() && call_.receive.first.bytes > 0; }

  HierContext& context_;
  const Call& call_;
  std::array<std::array<std::byte*, area_count>, Executor::most_lanes> areas_;
};

/// `between(segment, lane, data, leaders)` runs on each node's leader for the segment. The root is its node's leader if
/// `root_leads`, and else passes its data to a leader first.
template <class Between>
void pass_vector(HierContext& context, Collective collective, const Call& call, const VectorLanes& lanes,
                 bool root_leads, bool takes_turns, Between between) {
  const NodeLayout& node_layout = context.node_layout;
  const bool is_bcast = collective == Collective::bcast;
  const bool is_root = context.rank == call.root;
  const bool is_relayed = is_bcast && !root_leads && node_layout.node_of(call.root) == context.node;
  const auto leader_choice_of = [&](std::size_t segment) {
    return takes_turns ? context.preferences.leaders_of(segment) : Leaders{.root = root_leads ? call.root : -1};
  };
  const auto up = [&](std::size_t segment, int lane) {
    const Span span = lanes.cut.span(segment);
    const int leader = node_layout.leader_for(context.node, leader_choice_of(segment));
    std::byte* data = lanes.result(lane, span);
    if (!is_bcast) {
      const std::byte* input = call.send.first.view(span.position, span.bytes, lanes.own(lane, Area::extra));
      context.reduce_on_node(input, data, span.bytes, call.reduction, leader);
    } else if (is_root) {
      call.send.first.view(span.position, span.bytes, data);
    }
    if (is_relayed) context.bcast_on_node(data, span.bytes, call.root);
    if (context.rank == leader) between(segment, lane, data, leader_choice_of(segment));
  };
  const auto down = [&](std::size_t segment, int lane) {
    const Span span = lanes.cut.span(segment);
    if (collective != Collective::reduce && !is_relayed)
      context.bcast_on_node(lanes.result(lane, span), span.bytes,
                            node_layout.leader_for(context.node, leader_choice_of(segment)));
    if (!is_bcast || !is_root) lanes.keep_result(lane, span);
  };
  context.pipeline(lanes.cut, up, down);
}

void reduce_aside(HierContext& context, Operator op, std::span<std::byte> values, Element element) {
  const WithoutStaging without_staging(context);
  const Buffer buffer{values.data(), values.size()};
  const Reduction reduction{find_reduce_kernel(op, element, Simd::baseline), nullptr,
                            static_cast<std::uint32_t>(element_bytes(element)), Order::any};
  run_vector(context, Collective::allreduce,
             {.send = {buffer}, .receive = {buffer}, .reduction = reduction, .in_place = true});
}

}  // namespace

void run_vector(HierContext& context, Collective collective, const Call& call) {
  const bool is_bcast = collective == Collective::bcast;
  const NetworkSelection& selection =
      context.choose({collective, call.send.first.bytes, !is_bcast && !call.reduction.commutes()});
  const VectorLanes lanes(context, call, selection.segment_bytes, areas_for(collective));
  const bool is_rooted = has_root(collective);
  const int root_node = is_rooted ? context.node_layout.node_of(call.root) : 0;
  pass_vector(context, collective, call, lanes, is_rooted && !(is_bcast && context.node_layout.is_slow(call.root)),
              !is_rooted, [&](std::size_t segment, int lane, std::byte* data, Leaders leader_choice) {
                lanes.start(selection, segment, lane, data, leader_choice, root_node);
              });
}

void run_delegated(HierContext& context, Transport& network, Collective collective, const Call& call) {
  context.algorithm = delegated_algorithm.name;
  const Collective stages = collective == Collective::barrier ? Collective::allreduce : collective;
  // The MPI pipelines its own collective, so segments are as large as the budget allows.
  const VectorLanes lanes(context, call, context.budget_bytes(), areas_for(stages));
  pass_vector(context, stages, call, lanes, false, false, [&](std::size_t segment, int, std::byte* data, Leaders) {
    network.delegate(collective, {data, lanes.cut.span(segment).bytes}, context.node_layout.node_of(call.root));
  });
}

void stream_bcast(HierContext& context, const Call& call, std::size_t segment_bytes,
                  FunctionRef<void(std::span<std::byte>)> between) {
  // The network keeps sending what `between` has started, so one lane is enough.
  const VectorLanes lanes(context, call, segment_bytes, 1, 1);
  pass_vector(context, Collective::bcast, call, lanes, false, false,
              [&](std::size_t segment, int, std::byte* data, Leaders) {
                between({data, lanes.cut.span(segment).bytes});
              });
}

void run_scan(HierContext& context, Collective collective, const Call& call) {
  const Buffer& input = call.send.first;
  const NetworkSelection& selection = context.choose({Collective::exscan, input.bytes, true});
  const VectorLanes lanes(context, call, selection.segment_bytes, area_count);
  const int leader = context.node_layout.leader_for(context.node, {});
  const bool has_local_part = collective == Collective::scan || context.node_layout.index_on_node(context.rank) > 0;

  const auto up = [&](std::size_t segment, int lane) {
    const Span span = lanes.cut.span(segment);
    std::byte* total = lanes.own(lane, Area::data);
    context.reduce_on_node(input.view(span.position, span.bytes, lanes.own(lane, Area::extra)), total, span.bytes,
                           call.reduction, leader);
    if (context.rank == leader) lanes.start(selection, segment, lane, total, {}, 0);
  };
  const auto down = [&](std::size_t segment, int lane) {
    const Span span = lanes.cut.span(segment);
    const std::byte* own = input.view(span.position, span.bytes, lanes.own(lane, Area::data));
    std::byte* local = lanes.own(lane, Area::spare);
    std::byte* earlier = lanes.own(lane, Area::extra);
    context.on_node(collective, {.send = {{shifted(own, 0), span.bytes}},
                                 .receive = {has_local_part ? Buffer{local, span.bytes} : Buffer{}},
                                 .reduction = call.reduction});
    if (context.node > 0) context.bcast_on_node(earlier, span.bytes, leader);
    const void* const operands[] = {earlier, local};
    if (context.node > 0 && has_local_part) call.reduction.apply(local, operands, 2, span.bytes);
    if (context.rank > 0 || has_local_part) call.receive.first.write_within(span, has_local_part ? local : earlier);
  };
  context.pipeline(lanes.cut, up, down);
}

void maximize(HierContext& context, std::span<float> values) {
  reduce_aside(context, Operator::max, std::as_writable_bytes(values), Element::f32);
}

void maximize(HierContext& context, std::span<std::uint64_t> values) {
  reduce_aside(context, Operator::max, std::as_writable_bytes(values), Element::u64);
}

void add_up(HierContext& context, std::span<std::uint64_t> values) {
  reduce_aside(context, Operator::sum, std::as_writable_bytes(values), Element::u64);
}

}  // namespace tutti
