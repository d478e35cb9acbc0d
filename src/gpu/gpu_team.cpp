#include "gpu/gpu_team.hpp"

#include "base/error.hpp"

namespace tutti::gpu {
namespace {

/// What a rank tells the others before it knows the schedule.
struct PeerInfo {
  BusId bus_id;
  std::uint64_t digest;
};

/// A rank's shared area. Each member is written before a different barrier, so that no rank overwrites what a slower
/// rank is reading.
struct SharedArea {
  PeerInfo peer_info;
  Wiring wiring;
  Run::ExportedBuffers exported_buffers;
};

SharedArea& own_shared_area(HostBarrier& barrier) { return *reinterpret_cast<SharedArea*>(barrier.own_shared_area()); }
const SharedArea& shared_area_of(HostBarrier& barrier, int rank) {
  return *reinterpret_cast<const SharedArea*>(barrier.shared_area_of(rank));
}

/// A hash of the arguments that must agree. If they do not, the call falls back to staging, which reports the mistake.
std::uint64_t digest_of(const Job& job) {
  std::vector<std::uint64_t> facts = {index_of(job.collective), static_cast<std::uint64_t>(job.root),
                                      static_cast<std::uint64_t>(job.element), static_cast<std::uint64_t>(job.op)};
  if (job.slices.empty()) facts.insert(facts.end(), {job.input.first.bytes, job.output.first.bytes});
  for (const Span& slice : job.slices) facts.push_back(slice.end());
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(facts.data()), facts.size() * sizeof facts[0]});
}

/// Runs `step` and stores any exception, since the other ranks must learn of a failure before it ends the call.
template <class Step>
bool attempt(std::exception_ptr& failure, Step step) {
  try {
    return step();
  } catch (const std::exception&) {
    failure = std::current_exception();
    return false;
  }
}

}  // namespace

bool GpuTeam::meet(HostBarrier& barrier, Gpu& gpu, std::uint64_t digest) {
  own_shared_area(barrier).peer_info = {gpu.bus_id(), digest};
  barrier.pass(false);
  std::vector<BusId> bus_ids;
  bool all_agree = true;
  for (int rank = 0; rank < barrier.size(); ++rank) {
    const PeerInfo& heard = shared_area_of(barrier, rank).peer_info;
    bus_ids.push_back(heard.bus_id);
    all_agree &= heard.digest == digest;
  }
  if (bus_ids == bus_ids_) return all_agree;

  // Rank 0 asks for all, since containers may show each rank a different topology.
  if (barrier.rank() == 0) {
    Wiring& wiring = own_shared_area(barrier).wiring = {barrier.size()};
    for (int from = 0; from < wiring.ranks; ++from) {
      for (int to = 0; to < from; ++to)
        wiring.links[from][to] = wiring.links[to][from] = driver_.link(bus_ids[from], bus_ids[to]);
    }
  }
  barrier.pass(false);
  wiring_ = shared_area_of(barrier, 0).wiring;
  bus_ids_ = bus_ids;
  schedules_.clear();
  return all_agree;
}

const Schedule& GpuTeam::schedule_for(Collective collective, int root) {
  return schedules_.try_emplace({collective, root}, collective, wiring_, root).first->second;
}

Block GpuTeam::reserve(HostBarrier& barrier, Gpu& gpu) {
  meet(barrier, gpu, 0);
  bool is_possible =
      schedule_for(Collective::reduce_scatter, 0).is_possible && schedule_for(Collective::allgather, 0).is_possible;
  for (int root = 0; root < barrier.size(); ++root) is_possible &= schedule_for(Collective::bcast, root).is_possible;
  Block block = is_possible ? gpu.scratch.take(ScratchBlock::Use::collectives, Run::most_scratch_bytes) : nullptr;
  if (block) own_shared_area(barrier).exported_buffers[0] = ExportedBuffer::in_scratch(gpu, address_of(block.get()));
  if (barrier.pass(!block)) return nullptr;

  const auto open_all = [&] {
    for (int rank = 0; rank < barrier.size(); ++rank) {
      if (rank != barrier.rank() && wiring_.between(barrier.rank(), rank) != Link::none &&
          !shared_area_of(barrier, rank).exported_buffers[0].open(gpu))
        return false;
    }
    return true;
  };
  std::exception_ptr failure;
  return barrier.pass(!attempt(failure, open_all)) ? nullptr : block;
}

bool GpuTeam::run(HostBarrier& barrier, Gpu& gpu, const Job& job, const Block& reserved) {
  // Ranks whose calls differ must not follow their own schedules.
  if (!meet(barrier, gpu, digest_of(job))) return barrier.pass(false), false;
  const Schedule& schedule = schedule_for(job.collective, job.root);

  // A failure before any buffer is written makes the call fall back to staging, which reports it if it recurs there.
  for (const bool is_retry : {false, true}) {
    std::exception_ptr failure;
    Run run(gpu, job, schedule, barrier.rank(), segment_bytes_);
    const auto prepare = [&] {
      return run.prepare(own_shared_area(barrier).exported_buffers, !is_retry && !reserved, reserved);
    };
    if (barrier.pass(!schedule.is_possible || !attempt(failure, prepare))) return false;
    const auto exported_buffers_of = [&](int rank) { return &shared_area_of(barrier, rank).exported_buffers; };
    const bool is_reached = !barrier.pass(!attempt(failure, [&] { return run.reach(exported_buffers_of); }));
    bool has_failed = false;
    for (std::size_t tick = 0; is_reached && !has_failed && tick < run.ticks(); ++tick)
      has_failed = barrier.pass(!attempt(failure, [&] { return run.work(tick), true; }));

    // The program may free a buffer as soon as its call has returned.
    run.close();
    barrier.pass(false);
    if (has_failed && failure) std::rethrow_exception(failure);
    if (has_failed) throw Error("the GPU of another rank has failed");
    if (is_reached) return true;
  }
  return false;
}

}  // namespace tutti::gpu
