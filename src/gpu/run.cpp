#include "gpu/run.hpp"

namespace tutti::gpu {
namespace {

/// Cells and pieces start where a whole warp's loads are aligned.
constexpr std::size_t cut_bytes = 512;

/// A carry is read in the tick after it was written, so space for two segments is enough.
constexpr std::size_t carry_turns = 2;

}  // namespace

End Run::Blocks::operator[](int block) const {
  End end = first;
  end.place.address += block * stride;
  return end;
}

Run::Run(Gpu& gpu, const Job& job, const Schedule& schedule, int rank, std::size_t segment_bytes)
    : gpu_(gpu), job_(job), schedule_(schedule), rank_(rank) {
  std::size_t longest = 1;
  for (int cell = 0; cell < schedule.cells; ++cell) longest = std::max(longest, cell_span(cell).bytes);
  const std::size_t wanted = schedule.phases > 1 ? divide_up(segment_bytes, schedule.cells) : longest;
  piece_bytes_ = round_up(std::min(wanted, longest), cut_bytes);
  segments_ = divide_up(longest, piece_bytes_);
}

/// A cell's range of the vector, or of the cell's own block in an allgather or alltoall.
Span Run::cell_span(int cell) const {
  if (!job_.block_ends.empty()) {
    const std::size_t start = cell > 0 ? job_.block_ends[cell - 1] : 0;
    return {start, job_.block_ends[cell] - start};
  }
  const std::size_t bytes = job_.output.first.bytes;
  if (job_.collective != Collective::allreduce && job_.collective != Collective::bcast) return {0, bytes};
  const std::size_t share = round_up(divide_up(bytes, schedule_.cells), cut_bytes);
  const std::size_t start = std::min(cell * share, bytes);
  return {start, std::min(share, bytes - start)};
}

bool Run::may_export(Store store) const {
  const Buffer& own = (store == Store::input ? job_.input : job_.output).first;
  if (is_reduction() && address_of(own.data) % element_bytes(job_.element) != 0) return false;
  // In place, only an allreduce is sure to read each byte before it writes it. An allgather's input is then its block
  // of the output, which is the first only on the first rank.
  return store == Store::input || job_.input.first.data != own.data || job_.collective == Collective::allreduce ||
         (job_.collective == Collective::allgather && rank_ == 0 && job_.input.first.starts_like(own));
}

Run::Blocks Run::blocks_of(const Job::Side& side) const { return {gpu_.end_of(side.first), side.stride}; }

void Run::copy_blocks(const Blocks& to, const Blocks& from, const Job::Side& side) const {
  for (int block = 0; block < side.blocks; ++block) gpu_.copy(to[block], from[block], {0, side.first.bytes});
}

bool Run::prepare(Store store, const Job::Side& side, ExportedBuffer& exported_buffer) {
  const std::size_t bytes = side.first.bytes;
  if (bytes == 0) return true;
  const bool is_programs = store != Store::carry;
  std::optional<ExportedBuffer> exported;
  if (is_programs && may_export(store)) exported = ExportedBuffer::of(gpu_, side.first, side.stride, side.blocks);
  if (exported) {
    at(rank_, store) = blocks_of(side);
  } else {
    const auto stride = static_cast<std::ptrdiff_t>(side.blocks > 1 ? round_up(bytes, Place::widest_bytes) : 0);
    const Block block = gpu_.scratch.take(stride * (side.blocks - 1) + bytes);
    at(rank_, store) = {End::in(block), stride};
    exported = ExportedBuffer::of(gpu_, {block.get(), bytes}, stride, side.blocks);
    const bool is_source = store == Store::input || (job_.collective == Collective::bcast && rank_ == job_.root);
    if (is_source) copy_blocks(at(rank_, store), blocks_of(side), side);
    is_output_packed_ |= is_programs && !is_source;
  }
  if (exported) exported_buffer = *exported;
  return exported.has_value();
}

bool Run::prepare(ExportedBuffers& exported_buffers) {
  const bool carries = std::ranges::any_of(
      schedule_.steps, [&](const Step& step) { return step.worker == rank_ && step.to[0].store == Store::carry; });
  const std::size_t carry_bytes = carry_turns * schedule_.cells * piece_bytes_ * carry_scale(job_.element);
  const std::array<Job::Side, store_count> sides = {job_.input, job_.output, {{nullptr, carries ? carry_bytes : 0}}};
  bool is_ready = true;
  for (std::size_t store = 0; store < store_count; ++store)
    is_ready = is_ready && prepare(static_cast<Store>(store), sides[store], exported_buffers[store]);
  // Peers must not access the buffers before the program's own work on them has ended.
  gpu_.finish();
  return is_ready;
}

bool Run::reach(FunctionRef<const ExportedBuffers*(int rank)> exported_buffers_of) {
  for (const Step& step : schedule_.steps) {
    if (step.worker != rank_ || cell_span(step.from[0].cell).bytes == 0) continue;
    for (const auto* locations : {&step.from, &step.to}) {
      for (const auto& [rank, store, cell] : *locations) {
        if (rank == rank_ || at(rank, store).first.owner) continue;
        const ExportedBuffer& exported_buffer = (*exported_buffers_of(rank))[static_cast<std::size_t>(store)];
        const std::optional<End> first = exported_buffer.open(gpu_);
        if (!first) return false;
        at(rank, store) = {*first, exported_buffer.stride};
      }
    }
  }
  return true;
}

/// For a reduction, whose buffers are contiguous.
Address Run::address_in(const Location& location, std::size_t segment) {
  const Address base = at(location.rank, location.store).first.place.address;
  if (location.store == Store::carry)
    return base + (segment % carry_turns * schedule_.cells + location.cell) * piece_bytes_ * carry_scale(job_.element);
  const bool is_own_block = location.store == Store::output && job_.collective == Collective::reduce_scatter;
  return base + (is_own_block ? 0 : cell_span(location.cell).position) + segment * piece_bytes_;
}

void Run::run(const Step& step, std::size_t segment) {
  const Location& first = step.from[0];
  const Span cell = cell_span(first.cell);
  const std::size_t done = segment * piece_bytes_;
  if (done >= cell.bytes) return;
  const Span span{cell.position + done, std::min(piece_bytes_, cell.bytes - done)};

  if (!is_reduction() || first.store == Store::output) {
    const End from = at(first.rank, first.store)[first.cell];
    for (const Location& location : step.to) {
      const End to = at(location.rank, location.store)[location.cell];
      if (to.place.address != from.place.address) gpu_.copy(to, from, span, Gpu::Distance::far);
    }
    return;
  }
  Reduce reduce{.elements = span.bytes / element_bytes(job_.element), .element = job_.element, .op = job_.op};
  for (const Location& location : step.from)
    (location.store == Store::carry ? reduce.carry_in : reduce.sources[reduce.source_count++]) =
        address_in(location, segment);
  for (const Location& location : step.to)
    (location.store == Store::carry ? reduce.carry_out : reduce.targets[reduce.target_count++]) =
        address_in(location, segment);
  gpu_.reduce(reduce);
}

void Run::work(std::size_t tick) {
  for (const Step& step : schedule_.steps) {
    if (step.worker == rank_ && tick >= static_cast<std::size_t>(step.phase)) run(step, tick - step.phase);
  }
  if (gpu_.is_busy()) gpu_.finish();
}

void Run::end() {
  if (!is_output_packed_) return;
  copy_blocks(blocks_of(job_.output), at(rank_, Store::output), job_.output);
  gpu_.finish();
}

}  // namespace tutti::gpu
