#include "gpu/run.hpp"

namespace tutti::gpu {
namespace {

/// Cells and pieces start where a whole warp's loads are aligned.
constexpr std::size_t cut_bytes = 512;

/// A carry is read in the tick after it was written, so two segments' worth is enough.
constexpr std::size_t carry_turns = 2;

}  // namespace

End Trip::Blocks::operator[](int block) const {
  End end = first;
  end.place.address += block * stride;
  return end;
}

Trip::Trip(Gpu& gpu, const Job& job, const Itinerary& itinerary, int rank, std::size_t segment_bytes)
    : gpu_(gpu), job_(job), itinerary_(itinerary), rank_(rank) {
  std::size_t longest = 1;
  for (int cell = 0; cell < itinerary.cells; ++cell) longest = std::max(longest, cell_span(cell).bytes);
  const std::size_t wanted = itinerary.phases > 1 ? divide_up(segment_bytes, itinerary.cells) : longest;
  piece_bytes_ = round_up(std::min(wanted, longest), cut_bytes);
  segments_ = divide_up(longest, piece_bytes_);
}

/// Its stretch of the vector, or of its own block.
Span Trip::cell_span(int cell) const {
  if (!job_.block_ends.empty()) {
    const std::size_t start = cell > 0 ? job_.block_ends[cell - 1] : 0;
    return {start, job_.block_ends[cell] - start};
  }
  const std::size_t bytes = job_.output.first.bytes;
  if (job_.collective != Collective::allreduce && job_.collective != Collective::bcast) return {0, bytes};
  const std::size_t share = round_up(divide_up(bytes, itinerary_.cells), cut_bytes);
  const std::size_t start = std::min(cell * share, bytes);
  return {start, std::min(share, bytes - start)};
}

bool Trip::may_show(Store store) const {
  const Buffer& own = (store == Store::input ? job_.input : job_.output).first;
  if (is_reduction() && address_of(own.data) % element_bytes(job_.element) != 0) return false;
  // In place, only an allreduce is sure to read each byte before it writes it. An allgather's input is then its block
  // of the output, which is the first only on the first rank.
  return store == Store::input || job_.input.first.data != own.data || job_.collective == Collective::allreduce ||
         (job_.collective == Collective::allgather && rank_ == 0 && job_.input.first.starts_like(own));
}

Trip::Blocks Trip::blocks_of(const Job::Side& side) const { return {gpu_.end_of(side.first), side.stride}; }

void Trip::copy_blocks(const Blocks& to, const Blocks& from, const Job::Side& side) const {
  for (int block = 0; block < side.blocks; ++block) gpu_.copy(to[block], from[block], {0, side.first.bytes});
}

bool Trip::prepare(Store store, const Job::Side& side, Exhibit& exhibit) {
  const std::size_t bytes = side.first.bytes;
  if (bytes == 0) return true;
  const bool is_programs = store != Store::carry;
  std::optional<Exhibit> shown;
  if (is_programs && may_show(store)) shown = Exhibit::of(gpu_, side.first, side.stride, side.blocks);
  if (shown) {
    at(rank_, store) = blocks_of(side);
  } else {
    const auto stride = static_cast<std::ptrdiff_t>(side.blocks > 1 ? round_up(bytes, Place::widest_bytes) : 0);
    const Block block = gpu_.scratch.take(stride * (side.blocks - 1) + bytes);
    at(rank_, store) = {End::in(block), stride};
    shown = Exhibit::of(gpu_, {block.get(), bytes}, stride, side.blocks);
    const bool is_source = store == Store::input || (job_.collective == Collective::bcast && rank_ == job_.root);
    if (is_source) copy_blocks(at(rank_, store), blocks_of(side), side);
    is_output_packed_ |= is_programs && !is_source;
  }
  if (shown) exhibit = *shown;
  return shown.has_value();
}

bool Trip::prepare(Exhibits& exhibits) {
  const bool carries = std::ranges::any_of(
      itinerary_.legs, [&](const Leg& leg) { return leg.worker == rank_ && leg.to[0].store == Store::carry; });
  const std::size_t carry_bytes = carry_turns * itinerary_.cells * piece_bytes_ * carry_scale(job_.element);
  const std::array<Job::Side, store_count> sides = {job_.input, job_.output, {{nullptr, carries ? carry_bytes : 0}}};
  bool is_ready = true;
  for (std::size_t store = 0; store < store_count; ++store)
    is_ready = is_ready && prepare(static_cast<Store>(store), sides[store], exhibits[store]);
  // Peers must not come before the program's own work on the buffers has ended.
  gpu_.finish();
  return is_ready;
}

bool Trip::reach(FunctionRef<const Exhibits*(int rank)> exhibits_of) {
  for (const Leg& leg : itinerary_.legs) {
    if (leg.worker != rank_ || cell_span(leg.from[0].cell).bytes == 0) continue;
    for (const auto* spots : {&leg.from, &leg.to}) {
      for (const auto& [rank, store, cell] : *spots) {
        if (rank == rank_ || at(rank, store).first.owner) continue;
        const Exhibit& exhibit = (*exhibits_of(rank))[static_cast<std::size_t>(store)];
        const std::optional<End> first = exhibit.open(gpu_);
        if (!first) return false;
        at(rank, store) = {*first, exhibit.stride};
      }
    }
  }
  return true;
}

/// For a reduction, whose buffers are single runs.
Address Trip::address_in(const Spot& spot, std::size_t segment) {
  const Address base = at(spot.rank, spot.store).first.place.address;
  if (spot.store == Store::carry)
    return base + (segment % carry_turns * itinerary_.cells + spot.cell) * piece_bytes_ * carry_scale(job_.element);
  const bool is_own_block = spot.store == Store::output && job_.collective == Collective::reduce_scatter;
  return base + (is_own_block ? 0 : cell_span(spot.cell).position) + segment * piece_bytes_;
}

void Trip::run(const Leg& leg, std::size_t segment) {
  const Spot& first = leg.from[0];
  const Span cell = cell_span(first.cell);
  const std::size_t done = segment * piece_bytes_;
  if (done >= cell.bytes) return;
  const Span span{cell.position + done, std::min(piece_bytes_, cell.bytes - done)};

  if (!is_reduction() || first.store == Store::output) {
    const End from = at(first.rank, first.store)[first.cell];
    for (const Spot& spot : leg.to) {
      const End to = at(spot.rank, spot.store)[spot.cell];
      if (to.place.address != from.place.address) gpu_.copy(to, from, span, Gpu::Distance::far);
    }
    return;
  }
  Fold fold{.elements = span.bytes / element_bytes(job_.element), .element = job_.element, .op = job_.op};
  for (const Spot& spot : leg.from)
    (spot.store == Store::carry ? fold.carry_in : fold.sources[fold.source_count++]) = address_in(spot, segment);
  for (const Spot& spot : leg.to)
    (spot.store == Store::carry ? fold.carry_out : fold.targets[fold.target_count++]) = address_in(spot, segment);
  gpu_.fold(fold);
}

void Trip::work(std::size_t tick) {
  for (const Leg& leg : itinerary_.legs) {
    if (leg.worker == rank_ && tick >= static_cast<std::size_t>(leg.phase)) run(leg, tick - leg.phase);
  }
  if (gpu_.is_busy()) gpu_.finish();
}

void Trip::end() {
  if (!is_output_packed_) return;
  copy_blocks(blocks_of(job_.output), at(rank_, Store::output), job_.output);
  gpu_.finish();
}

}  // namespace tutti::gpu
