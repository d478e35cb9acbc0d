#include "coll/hier/rows.hpp"

namespace tutti {
namespace {

class Rows {
 public:
  Rows(Play& play, Collective collective, std::size_t block_bytes, const Call& call)
      : play_(play),
        lineup_(play.lineup),
        call_(call),
        plain_(plain_form(collective)),
        block_bytes_(block_bytes),
        all_(deals_blocks(collective) ? call.send : call.receive),
        has_all_(!has_root(collective) || play.rank == call.root) {}

  void run() {
    const int ranks = lineup_.size();
    const bool folds = plain_ == Collective::reduce_scatter;
    std::size_t blocks = ranks;
    if (block_bytes_ == 0) blocks = std::ranges::count_if(lineup_.ranks(), [&](int rank) { return length(rank) > 0; });
    const std::size_t longest = block_bytes_ > 0 ? block_bytes_ : all_.longest_bytes(ranks);
    const std::size_t total = block_bytes_ > 0 ? block_bytes_ * ranks : all_.total_bytes(ranks);
    play_.way = "ring";
    if (total == 0) return;

    tactic_ = &play_.choose({plain_, total, folds && !call_.reduction.commutes()});
    const std::size_t areas = areas_for(plain_);
    const std::size_t wanted = piece_of_row(longest, total, tactic_->segment_bytes);
    cut_ = play_.cut({longest, wanted, areas * blocks, call_.reduction.element_bytes});
    Scratch scratch(Scratch::Half::pipeline, cut_.lanes * areas * blocks * cut_.piece_bytes);
    for (int lane = 0; lane < cut_.lanes; ++lane) {
      for (std::size_t area = 0; area < areas; ++area)
        spaces_[lane].areas[area] = scratch.take(blocks * cut_.piece_bytes);
    }
    play_.pipeline(
        cut_, [&](std::size_t segment, int lane) { up(segment, lane); },
        [&](std::size_t segment, int lane) { down(segment, lane); });
  }

 private:
  std::size_t length(int rank) const { return block_bytes_ > 0 ? block_bytes_ : all_[rank].bytes; }
  Span span_of(std::size_t segment, int rank) const { return cut_.span(segment, length(rank)); }
  std::span<std::byte> row(int lane, Area area = Area::data) const { return spaces_[lane][{0, lineup_.nodes(), area}]; }

  void turn_to(std::size_t segment) {
    cast_ =
        has_root(plain_) ? Cast{.root = call_.root} : Cast{.turn = static_cast<int>(segment % play_.orders.leaders())};
    leader_ = lineup_.speaker(play_.node, cast_);
  }

  void lay_out(std::size_t segment, int lane) {
    std::size_t* offsets = play_.offsets(lane, lineup_.nodes());
    for (int node = 0; node < lineup_.nodes(); ++node) {
      const std::span<const int> members = lineup_.members(node);
      std::size_t& end = offsets[node + 1] = offsets[node];
      if (block_bytes_ > 0) end += members.size() * cut_.span(segment).bytes;
      for (std::size_t i = 0; block_bytes_ == 0 && i < members.size(); ++i) end += span_of(segment, members[i]).bytes;
    }
    spaces_[lane].offsets = offsets;
  }

  /// The stretches of this node's ranks in its cell.
  Blocks node_blocks(std::size_t segment, int lane) const {
    std::byte* at = spaces_[lane][{play_.node, 1}].data();
    if (const std::size_t bytes = cut_.span(segment).bytes; block_bytes_ > 0)
      return {{at, bytes}, static_cast<std::ptrdiff_t>(bytes)};
    auto next = play_.incoming.begin();
    for (const int rank : lineup_.members(play_.node)) at += (*next++ = {at, span_of(segment, rank).bytes}).bytes;
    return {.list = play_.incoming.data()};
  }

  template <class Visit>
  void for_each_stretch(std::size_t segment, std::byte* at, Visit visit) const {
    for (const int rank : lineup_.ranks()) {
      const Span span = span_of(segment, rank);
      visit(rank, span, std::exchange(at, at + span.bytes));
    }
  }

  void collect_on_node(std::size_t segment, int lane) {
    const Blocks blocks = node_blocks(segment, lane);
    const Buffer& input = call_.send.first;
    const Span span = span_of(segment, play_.rank);
    Buffer own = blocks[lineup_.index_on_node(play_.rank)];
    // Only in an allgatherv can a rank's own two counts differ.
    play_.check_fit(input.bytes, {.bytes = length(play_.rank)});
    if (input.bytes >= span.end()) {
      own.data = shifted(input.view(span.position, span.bytes, own.data), 0);
    } else if (const Span part = cut_.span(segment, input.bytes); span.bytes > 0) {
      call_.receive[play_.rank].read(span.position, own.data, span.bytes);
      if (part.bytes > 0) input.read(part.position, own.data, part.bytes);
    }
    play_.on_node(
        block_bytes_ > 0 ? Collective::gather : Collective::gatherv,
        {.send = {own}, .receive = play_.rank == leader_ ? blocks : Blocks{}, .root = lineup_.index_on_node(leader_)});
  }

  void deal_on_node(std::size_t segment, int lane) {
    const Blocks blocks = node_blocks(segment, lane);
    const Buffer& output = call_.receive.first;
    const Span span = span_of(segment, play_.rank);
    // The input of a scatter's root may be read-only, and in place it is also its output.
    const bool wants = plain_ != Collective::scatter || !call_.in_place;
    const bool is_direct = wants && output.is_run() && output.bytes >= span.end();
    const Buffer own =
        is_direct ? Buffer{shifted(output.data, span.position), span.bytes} : blocks[lineup_.index_on_node(play_.rank)];
    play_.on_node(
        block_bytes_ > 0 ? Collective::scatter : Collective::scatterv,
        {.send = play_.rank == leader_ ? blocks : Blocks{}, .receive = {own}, .root = lineup_.index_on_node(leader_)});
    play_.check_fit(length(play_.rank), output);
    if (wants && !is_direct) output.write_within(span, own.data);
  }

  void up(std::size_t segment, int lane) {
    turn_to(segment);
    lay_out(segment, lane);
    const bool folds = plain_ == Collective::reduce_scatter;
    const std::span<std::byte> packed = row(lane, folds ? Area::spare : Area::data);
    if (!deals_blocks(plain_)) {
      collect_on_node(segment, lane);
    } else if (has_all_) {
      for_each_stretch(segment, packed.data(),
                       [&](int rank, Span span, std::byte* at) { all_[rank].read(span.position, at, span.bytes); });
    }
    if (folds) play_.reduce_on_node(packed.data(), row(lane).data(), packed.size(), call_.reduction, leader_);
    if (play_.rank != leader_) return;
    const Seat seat{play_.node, lineup_.nodes(), cast_.root >= 0 ? lineup_.node_of(cast_.root) : 0, lineup_.nodes(),
                    Seat::variant_of(segment)};
    play_.executor.start(lane, {tactic_->generate(seat), spaces_[lane], &lineup_, cast_, &call_.reduction});
  }

  void down(std::size_t segment, int lane) {
    turn_to(segment);
    if (deals_blocks(plain_)) return deal_on_node(segment, lane);
    if (plain_ == Collective::allgather) play_.bcast_on_node(row(lane).data(), row(lane).size(), leader_);
    if (!has_all_) return;
    for_each_stretch(segment, row(lane).data(), [&](int rank, Span span, const std::byte* at) {
      play_.check_fit(length(rank), all_[rank]);
      if (rank != play_.rank || !call_.in_place) all_[rank].write_within(span, at);
    });
  }

  Play& play_;
  const Lineup& lineup_;
  const Call& call_;
  Collective plain_;
  std::size_t block_bytes_;
  const Blocks& all_;  ///< the side with a block for each rank
  bool has_all_;
  Cast cast_;  ///< of the segment in hand
  int leader_ = 0;
  const Tactic* tactic_ = nullptr;
  Cut cut_{};
  std::array<Workspace, Executor::most_lanes> spaces_;
};

}  // namespace

void run_row(Play& play, Collective collective, std::size_t block_bytes, const Call& call) {
  Rows(play, collective, block_bytes, call).run();
}

}  // namespace tutti
