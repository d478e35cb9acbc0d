#include "gpu/run.hpp"

namespace tutti::gpu {
namespace {

/// Cells and pieces start where a whole warp's loads are aligned.
constexpr std::size_t cut_bytes = 512;

constexpr std::array all_stores = {Store::input, Store::output, Store::carry};

}  // namespace

Run::Run(Gpu& gpu, const Job& job, const Schedule& schedule, int rank, std::size_t segment_bytes)
    : gpu_(gpu), job_(job), schedule_(schedule), rank_(rank) {
  std::size_t longest = 1;
  for (int cell = 0; cell < schedule.cells; ++cell) longest = std::max(longest, cell_span(cell).bytes);
  std::size_t ring_pieces = 0;
  for (const Store store : all_stores) ring_pieces += turns_of(store) * schedule.cells * width_of(store);
  piece_bytes_ = std::min(round_up(std::min(divide_up(segment_bytes, schedule.cells), longest), cut_bytes),
                          round_down(most_scratch_bytes / ring_pieces, cut_bytes));
  segments_ = divide_up(longest, piece_bytes_);
}

/// A segment stays in its ring through all phases, and for a tick before or after. A carry is read a tick after it was
/// written.
std::size_t Run::turns_of(Store store) const {
  if (store != Store::carry) return schedule_.phases + 1;
  return is_reduction() && schedule_.phases > 1 ? 2 : 0;
}

bool Run::is_source(Store store) const {
  return store == Store::input || (job_.collective == Collective::bcast && rank_ == job_.root);
}

/// A cell's range of the vector, or of the cell's own block in an allgather or alltoall.
Span Run::cell_span(int cell) const {
  if (!job_.slices.empty()) return job_.slices[cell];
  const std::size_t bytes = job_.output.first.bytes;
  if (job_.collective != Collective::allreduce && job_.collective != Collective::bcast) return {0, bytes};
  return Span::piece(cell, round_up(divide_up(bytes, schedule_.cells), cut_bytes), bytes);
}

Span Run::span_in(Store store, int cell, std::size_t segment) const {
  const Span whole = cell_span(cell);
  const Span piece = Span::piece(segment, piece_bytes_, whole.bytes);
  const bool is_own_block = store == Store::output && job_.collective == Collective::reduce_scatter;
  return {(is_own_block ? 0 : whole.position) + piece.position, piece.bytes};
}

Run::Use Run::use_of(Store store) const {
  Use use;
  for (const Step& step : schedule_.steps) {
    for (const auto* locations : {&step.from, &step.to}) {
      for (const Location& location : *locations) {
        if (location.rank != rank_ || location.store != store || cell_span(location.cell).bytes == 0) continue;
        if (std::ranges::count(use.cells, location.cell) == 0) use.cells.push_back(location.cell);
        use.is_shared |= step.worker != rank_;
      }
    }
  }
  return use;
}

bool Run::may_use_directly(Store store) const {
  const Buffer& own = side_of(store).first;
  if (store == Store::carry || side_of(store).is_pinned) return false;
  if (is_reduction() && address_of(own.data) % element_bytes(job_.element) != 0) return false;
  // In place, only an allreduce is sure to read each byte before it writes it. An allgather's input is then its block
  // of the output, which is the first only on the first rank.
  return store == Store::input || job_.input.first.data != own.data || job_.collective == Collective::allreduce ||
         (job_.collective == Collective::allgather && rank_ == 0 && job_.input.first.starts_like(own));
}

bool Run::try_use_directly(Store store, const Use& use, bool may_open, ExportedBuffer& exported_buffer) {
  if (!may_use_directly(store)) return false;
  const Job::Side& side = side_of(store);
  if (use.is_shared) {
    if (!may_open || !gpu_.pays_to_open(side.first.bytes * side.blocks, schedule_.ranks - 1)) return false;
    const std::optional<ExportedBuffer> exported = ExportedBuffer::of(gpu_, side.first, side.stride, side.blocks);
    if (!exported) return false;
    exported_buffer = *exported;
  }
  at(rank_, store) = {gpu_.end_of(side.first), side.stride};
  return true;
}

bool Run::prepare(ExportedBuffers& exported_buffers, bool may_open, Block scratch) {
  std::array<std::size_t, store_count + 1> ring_starts{};
  for (const Store store : all_stores) {
    const auto index = static_cast<std::size_t>(store);
    Use use = use_of(store);
    if (!use.cells.empty() && !try_use_directly(store, use, may_open, exported_buffers[index]))
      packed_cells_[index] = std::move(use.cells);
    const std::size_t pieces = packed_cells_[index].empty() ? 0 : turns_of(store) * schedule_.cells;
    ring_starts[index + 1] = ring_starts[index] + pieces * width_of(store) * piece_bytes_;
  }
  scratch_ = scratch ? std::move(scratch) : gpu_.scratch.take(ScratchBlock::Use::collectives, ring_starts.back());
  if (!scratch_) return false;
  for (const Store store : all_stores) {
    const auto index = static_cast<std::size_t>(store);
    if (packed_cells_[index].empty()) continue;
    at(rank_, store) = {.first = End::in(scratch_, ring_starts[index]), .is_ring = true};
    exported_buffers[index] = ExportedBuffer::in_scratch(gpu_, at(rank_, store).first.place.address);
    if (is_source(store)) copy_ring(store, 0);
  }
  // Peers must not access the buffers before the program's own copies to them have landed either.
  gpu_.finish();
  return true;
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
        at(rank, store) = {*first, exported_buffer.stride, !exported_buffer.offer.is_programs};
      }
    }
  }
  return true;
}

/// In a ring, it is placed so that `span_in` finds the segment.
End Run::end_of(const Location& location, std::size_t segment) {
  const auto& [rank, store, cell] = location;
  const Blocks& blocks = at(rank, store);
  End end = blocks.first;
  if (!blocks.is_ring) return end.place.address += cell * blocks.stride, end;
  end.place.address += (segment % turns_of(store) * schedule_.cells + cell) * piece_bytes_ * width_of(store);
  end.place.address -= span_in(store, cell, segment).position;
  return end;
}

/// Packs a segment of a source, or unpacks one of a result.
void Run::copy_ring(Store store, std::size_t segment) {
  const Job::Side& side = side_of(store);
  for (const int cell : packed_cells_[static_cast<std::size_t>(store)]) {
    End own = gpu_.end_of(side.first);
    own.place.address += cell * side.stride;
    const End ring = end_of({rank_, store, cell}, segment);
    const Span span = span_in(store, cell, segment);
    is_source(store) ? gpu_.copy(ring, own, span) : gpu_.copy(own, ring, span);
    if (side.is_pinned) gpu_.counts.staged_bytes += span.bytes;
  }
}

void Run::run(const Step& step, std::size_t segment) {
  const Location& first = step.from[0];
  const Span span = span_in(first.store, first.cell, segment);
  if (span.bytes == 0) return;

  if (!is_reduction() || first.store == Store::output) {
    const End from = end_of(first, segment);
    for (const Location& location : step.to) {
      const End to = end_of(location, segment);
      const bool is_same = job_.is_in_place && location.rank == first.rank && !at(first.rank, first.store).is_ring &&
                           !at(location.rank, location.store).is_ring && to.place.address == from.place.address;
      if (!is_same) gpu_.copy(to, from, span, Gpu::Distance::far);
    }
    return;
  }
  const auto address_in = [&](const Location& location) {
    return end_of(location, segment).place.address + span_in(location.store, location.cell, segment).position;
  };
  Reduce reduce{.elements = span.bytes / element_bytes(job_.element), .element = job_.element, .op = job_.op};
  for (const Location& location : step.from)
    (location.store == Store::carry ? reduce.carry_in : reduce.sources[reduce.source_count++]) = address_in(location);
  for (const Location& location : step.to)
    (location.store == Store::carry ? reduce.carry_out : reduce.targets[reduce.target_count++]) = address_in(location);
  gpu_.reduce(reduce);
}

void Run::work(std::size_t tick) {
  for (const Step& step : schedule_.steps) {
    if (step.worker == rank_ && tick >= static_cast<std::size_t>(step.phase)) run(step, tick - step.phase);
  }
  const auto phases = static_cast<std::size_t>(schedule_.phases);
  for (const Store store : {Store::input, Store::output}) {
    if (is_source(store) || tick >= phases) copy_ring(store, is_source(store) ? tick + 1 : tick - phases);
  }
  if (gpu_.is_busy()) gpu_.finish();
}

}  // namespace tutti::gpu
