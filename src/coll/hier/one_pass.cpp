#include "coll/hier/one_pass.hpp"

#include <cstring>

#include "coll/hier/blocks.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti {
namespace {

/// If all inputs together have at most this size, each rank gathers them all and reduces them itself.
constexpr std::size_t most_gathered_bytes = 32 * kib;

class OnePass {
 public:
  OnePass(HierContext& context, Collective collective, const Call& call)
      : context_(context), plain_(plain_form(collective)), call_(call), ranks_(context.node_layout.size()) {}

  void run() {
    const std::size_t bytes = call_.send.longest_bytes(ranks_);
    const std::size_t element_bytes = call_.reduction.element_bytes;
    const bool scatters = plain_ == Collective::reduce_scatter;
    const bool is_short = !scatters && (bytes * ranks_ <= most_gathered_bytes || bytes <= 2 * element_bytes);
    const std::size_t longest = scatters || is_short ? bytes : divide_up(bytes / element_bytes, ranks_) * element_bytes;
    cut_ = context_.cut({longest, longest, 2 * static_cast<std::size_t>(ranks_), element_bytes});

    const std::size_t row_bytes = ranks_ * cut_.piece_bytes;
    Scratch scratch(Scratch::Half::outer, 2 * row_bytes);
    out_ = scratch.take(row_bytes);
    in_ = scratch.take(row_bytes);
    for (std::size_t segment = 0; segment < cut_.segments; ++segment)
      is_short ? gather_and_reduce(cut_.span(segment)) : scatter_and_reduce(segment);
    context_.algorithm = one_pass_algorithm.name;
  }

 private:
  Blocks row(std::byte* data, std::size_t bytes) const { return {{data, bytes}, static_cast<std::ptrdiff_t>(bytes)}; }

  int inputs_of(int rank) const {
    if (plain_ == Collective::scan || plain_ == Collective::exscan) return rank + (plain_ == Collective::scan ? 1 : 0);
    return plain_ != Collective::reduce || rank == call_.root ? ranks_ : 0;
  }

  void reduce(std::byte* to, const Blocks& inputs, int count, std::size_t bytes) const {
    auto& operands = per_thread<std::vector<const void*>, OnePass>();
    operands.resize(count);
    for (int rank = 0; rank < count; ++rank) operands[rank] = inputs[rank].data;
    if (count == 1) copy_bytes(to, inputs.first.data, bytes);
    if (count > 1 && bytes > 0) call_.reduction.apply(to, operands.data(), count, bytes);
  }

  void gather_and_reduce(Span span) {
    const Blocks inputs = row(in_, span.bytes);
    const Buffer own{shifted(call_.send.first.view(span.position, span.bytes, out_), 0), span.bytes};
    const bool is_rooted = plain_ == Collective::reduce;
    move_equal_blocks(context_, is_rooted ? Collective::gather : Collective::allgather, span.bytes,
                      {.send = {own}, .receive = inputs, .root = call_.root});
    reduce(out_, inputs, inputs_of(context_.rank), span.bytes);
    if (inputs_of(context_.rank) > 0) call_.receive.first.write_within(span, out_);
  }

  /// The range that `rank` reduces in a segment: of its block in a reduce-scatter, and else of its share of the vector.
  Span slice(std::size_t segment, int rank) const {
    if (plain_ == Collective::reduce_scatter) return cut_.span(segment, call_.send[rank].bytes);
    const std::size_t start = std::min(rank * cut_.longest_bytes, call_.send.first.bytes);
    const Span span = cut_.span(segment, std::min(cut_.longest_bytes, call_.send.first.bytes - start));
    return {start + span.position, span.bytes};
  }

  void scatter_and_reduce(std::size_t segment) {
    const std::size_t bytes = cut_.span(segment).bytes;
    const Blocks out = row(out_, bytes);
    const Blocks in = row(in_, bytes);
    for (int rank = 0; rank < ranks_; ++rank) {
      const Span span = slice(segment, rank);
      call_.send[rank].read(span.position, out[rank].data, span.bytes);
      std::memset(out[rank].data + span.bytes, 0, bytes - span.bytes);
    }
    move_equal_blocks(context_, Collective::alltoall, bytes, {.send = out, .receive = in});

    const Span own = slice(segment, context_.rank);
    if (plain_ == Collective::scan || plain_ == Collective::exscan) {
      for (int rank = 0; rank < ranks_; ++rank) reduce(out[rank].data, in, inputs_of(rank), own.bytes);
      move_equal_blocks(context_, Collective::alltoall, bytes, {.send = out, .receive = in});
    } else {
      reduce(out_, in, ranks_, own.bytes);
      if (plain_ == Collective::reduce_scatter) return call_.receive.first.write_within(own, out_);
      move_equal_blocks(context_, plain_ == Collective::reduce ? Collective::gather : Collective::allgather, bytes,
                        {.send = {out.first}, .receive = in, .root = call_.root});
    }
    for (int rank = 0; rank < ranks_ && inputs_of(context_.rank) > 0; ++rank)
      call_.receive.first.write_within(slice(segment, rank), in[rank].data);
  }

  HierContext& context_;
  Collective plain_;
  const Call& call_;
  int ranks_;
  Segmentation cut_{};
  std::byte* out_ = nullptr;
  std::byte* in_ = nullptr;
};

}  // namespace

void run_in_one_pass(HierContext& context, Collective collective, const Call& call) {
  OnePass(context, collective, call).run();
}

}  // namespace tutti
