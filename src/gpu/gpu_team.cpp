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
                                      job.input.first.bytes, static_cast<std::uint64_t>(job.element),
                                      static_cast<std::uint64_t>(job.op)};
  if (job.block_ends.empty()) facts.push_back(job.output.first.bytes);
  facts.insert(facts.end(), job.block_ends.begin(), job.block_ends.end());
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

const Schedule& GpuTeam::schedule_for(const Job& job, HostBarrier& barrier, const std::vector<BusId>& bus_ids) {
  if (bus_ids != bus_ids_) {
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
  }
  return schedules_.try_emplace({job.collective, job.root}, job.collective, wiring_, job.root).first->second;
}

bool GpuTeam::run(HostBarrier& barrier, Gpu& gpu, const Job& job) {
  own_shared_area(barrier).peer_info = {gpu.bus_id(), digest_of(job)};
  barrier.pass(false);
  std::vector<BusId> bus_ids;
  bool all_agree = true;
  for (int rank = 0; rank < barrier.size(); ++rank) {
    const PeerInfo& heard = shared_area_of(barrier, rank).peer_info;
    bus_ids.push_back(heard.bus_id);
    all_agree &= heard.digest == own_shared_area(barrier).peer_info.digest;
  }
  const Schedule& schedule = schedule_for(job, barrier, bus_ids);

  // A failure before any buffer is written makes the call fall back to staging, which reports it if it recurs there.
  std::exception_ptr failure;
  Run run(gpu, job, schedule, barrier.rank(), segment_bytes_);
  const auto prepare = [&] { return run.prepare(own_shared_area(barrier).exported_buffers); };
  if (barrier.pass(!all_agree || !schedule.is_possible || !attempt(failure, prepare))) return false;
  const auto exported_buffers_of = [&](int rank) { return &shared_area_of(barrier, rank).exported_buffers; };
  is_disabled_ = barrier.pass(!attempt(failure, [&] { return run.reach(exported_buffers_of); }));
  if (is_disabled_) return false;

  for (std::size_t tick = 0; tick < run.ticks(); ++tick) {
    if (!barrier.pass(!attempt(failure, [&] { return run.work(tick), true; }))) continue;
    if (failure) std::rethrow_exception(failure);
    throw Error("the GPU of another rank has failed");
  }
  run.end();
  return true;
}

}  // namespace tutti::gpu
