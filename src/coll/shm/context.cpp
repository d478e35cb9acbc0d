#include "coll/shm/context.hpp"

#include <algorithm>
#include <bit>

#include "model/work.hpp"

namespace tutti {

static_assert(most_usual_piece_bytes <= StagingArea::scratch_bytes);

Context::Context(int rank, StagingPool& staging_pool, std::span<const ArenaIndex> segments, std::uint64_t first_call,
                 Channel::Options options, const Settings& settings, TeamTopology topology)
    : TeamTopology(std::move(topology)),
      channel(rank, staging_pool, segments, first_call, options),
      neighbours(places, channel.rank()),
      barrier(channel, neighbours),
      vote(channel, barrier, wide),
      staging_copier(settings.stores, Copier::for_staging(oversubscribed)),
      result_copier(settings.stores, Copier::for_results()),
      chunk_bytes(settings.chunk_bytes),
      brake(settings.brake),
      inputs(channel.size()),
      sources(channel.size()),
      arrived_bytes(channel.size()) {}

std::size_t Context::piece_bytes(std::size_t total_bytes, std::size_t readers, std::size_t unit_bytes) const {
  // On an oversubscribed node the readers seldom run at the same time as the sender, so every step may cost a pass
  // through the run queue.
  if (oversubscribed) total_bytes = any_length;
  const std::size_t wanted = chunk_bytes > 0 ? chunk_bytes : knobs.piece_bytes;
  std::size_t piece = wanted == 0 ? usual_piece_bytes(total_bytes) : wanted / readers;
  if (piece * readers > most_step_bytes) piece = most_step_bytes / readers;
  if (std::has_single_bit(unit_bytes) && unit_bytes <= line_bytes && piece >= line_bytes) {
    return round_down(piece, line_bytes);
  }
  return std::max(round_down(piece, unit_bytes), unit_bytes);
}

}  // namespace tutti
