#include "model/work.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace tutti {
namespace {

using C = Collective;

/// The loads of several flags overlap, so each further flag costs this share of a latency.
constexpr double further_flag = 0.15;

/// The gaps were measured with the pieces that a pipeline takes by default.
double measured_piece_bytes(double bytes, bool is_one_way) {
  return static_cast<double>(is_one_way ? usual_piece_bytes(static_cast<std::size_t>(bytes)) : most_usual_piece_bytes);
}

/// A one-way pipeline takes one more step than it has pieces.
double pipeline_seconds(const Curve& step, double bytes, double piece_bytes, bool is_one_way) {
  piece_bytes = std::min(piece_bytes, bytes);
  return (bytes / piece_bytes + (is_one_way ? 1 : 0)) * step(piece_bytes);
}

double transfer_seconds(const Level& level, const Work& work, const Knobs& knobs, bool is_one_way) {
  const double bytes = is_one_way ? work.one_way_bytes : work.both_ways_bytes;
  if (bytes == 0) return 0;
  const auto curve = [&](Term term) -> const Curve& {
    return level[is_one_way || !level.has_contention ? term : both_ways(term)];
  };
  // The `flag` curve is measured only up to the size of one block.
  const bool is_many_flags = work.path == Term::flag && bytes > 2 * kib;
  const double seconds = curve(is_many_flags ? Term::staged : work.path)(bytes);
  if (work.path != Term::staged) return seconds;
  const double usual_bytes = measured_piece_bytes(bytes, is_one_way);
  const double piece_bytes = knobs.piece_bytes > 0 ? knobs.piece_bytes : usual_bytes;
  const double usual = pipeline_seconds(curve(Term::piece), bytes, usual_bytes, is_one_way);
  const double stalls = std::max(bytes / piece_bytes - 1, 0.0) * work.hops_per_piece * level[Term::latency](0);
  return stalls +
         seconds * (usual > 0 ? pipeline_seconds(curve(Term::piece), bytes, piece_bytes, is_one_way) / usual : 1);
}

bool keeps_own_block(C collective) {
  return collective == C::gather || collective == C::scatter || collective == C::allgather || collective == C::alltoall;
}

}  // namespace

Work through_segments(Term path, const Load& load) {
  const auto& [collective, ranks, bytes, knobs] = load;
  const double others_bytes = (ranks - 1) * bytes;
  Work work{.path = path,
            .copied_bytes = keeps_own_block(collective) ? bytes : 0,
            .reduced_bytes = is_reduction(collective) ? others_bytes - (collective == C::exscan ? bytes : 0) : 0,
            .flags = collective == C::bcast || collective == C::scatter ? 1 : ranks - 1,
            .busy_ranks = ranks};
  if (collective == C::allgather || collective == C::allreduce) {
    // A rank writes one block and reads all the others.
    work.both_ways_bytes = (bytes + others_bytes) / 2;
  } else if (collective == C::alltoall || collective == C::reduce_scatter) {
    work.both_ways_bytes = others_bytes;
  } else {
    work.one_way_bytes = collective == C::bcast ? bytes : others_bytes;
  }
  return work;
}

Work between_buffers(Term path, const Load& load) {
  const auto& [collective, ranks, bytes, knobs] = load;
  const double others_bytes = (ranks - 1) * bytes;
  Work work = through_segments(path, load);
  work.flags = 2 * (ranks - 1);
  // The one-way gap was measured with two ranks that copy half of a message each.
  if (collective == C::gather || collective == C::scatter) {
    work.one_way_bytes = 2 * (bytes - bytes / ranks / (ranks - 1));
  } else if (collective == C::bcast || collective == C::reduce) {
    work.one_way_bytes = 2 * others_bytes / ranks;
  } else if (collective == C::scan || collective == C::exscan) {
    work.one_way_bytes = 2 * others_bytes;
  } else {
    work.both_ways_bytes = collective == C::allreduce ? 2 * others_bytes / ranks : others_bytes;
  }
  if (collective == C::reduce || collective == C::allreduce) work.reduced_bytes /= ranks;
  return work;
}

Work through_tree_barriers(Work work, const Load& load) {
  const double barrier_hops = tree_depth(load.ranks, usual_fan_in) + tree_depth(load.ranks, usual_fan_out);
  work.hops_per_piece = work.hops * barrier_hops;
  work.flags = work.hops * std::min(load.ranks - 1, usual_fan_in - 1.0) * tree_depth(load.ranks, usual_fan_in);
  work.hops *= barrier_hops;
  return work;
}

double time_on_node(const Level& level, const Work& work, const Knobs& knobs) {
  const auto unless_empty = [&](Term term, double bytes) { return bytes > 0 ? level[term](bytes) : 0; };
  double seconds = (work.hops + further_flag * (work.flags - 1)) * level[Term::latency](0) +
                   transfer_seconds(level, work, knobs, true) + transfer_seconds(level, work, knobs, false) +
                   unless_empty(Term::copy, work.copied_bytes) + unless_empty(Term::reduce, work.reduced_bytes);
  if (level.has_contention) {
    const Curve& crowd = level[Term::crowd];
    seconds += std::max(work.busy_ranks - 2, 0.0) *
               (crowd(work.one_way_bytes / 2 + work.both_ways_bytes) + (work.hops - 1) * crowd(0));
  }
  return seconds;
}

}  // namespace tutti
