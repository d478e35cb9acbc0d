#include "gpu/gpu_team.hpp"

#include "base/error.hpp"

namespace tutti::gpu {
namespace {

/// What a rank tells the others before it knows the itinerary.
struct Introduction {
  BusId bus_id;
  std::uint64_t digest;
};

/// Each part is written before another pass, so that no rank overwrites what a slower one is reading.
struct Board {
  Introduction introduction;
  Wiring wiring;
  Trip::Exhibits exhibits;
};

Board& own_board(Meeting& meeting) { return *reinterpret_cast<Board*>(meeting.own_board()); }
const Board& board_of(Meeting& meeting, int rank) { return *reinterpret_cast<const Board*>(meeting.board_of(rank)); }

/// Ranks that disagree on these have made a mistake, which the other ways report.
std::uint64_t digest_of(const Job& job) {
  std::vector<std::uint64_t> facts = {index_of(job.collective), static_cast<std::uint64_t>(job.root),
                                      job.input.first.bytes, static_cast<std::uint64_t>(job.element),
                                      static_cast<std::uint64_t>(job.op)};
  if (job.block_ends.empty()) facts.push_back(job.output.first.bytes);
  facts.insert(facts.end(), job.block_ends.begin(), job.block_ends.end());
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(facts.data()), facts.size() * sizeof facts[0]});
}

/// Whether the step has worked. The other ranks have to hear of a failure before it may end the call.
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

const Itinerary& Crew::itinerary_for(const Job& job, Meeting& meeting, const std::vector<BusId>& bus_ids) {
  if (bus_ids != bus_ids_) {
    // One rank asks for all, since containers may show each something else.
    if (meeting.rank() == 0) {
      Wiring& wiring = own_board(meeting).wiring = {meeting.size()};
      for (int from = 0; from < wiring.ranks; ++from) {
        for (int to = 0; to < from; ++to)
          wiring.links[from][to] = wiring.links[to][from] = driver_.link(bus_ids[from], bus_ids[to]);
      }
    }
    meeting.pass(false);
    wiring_ = board_of(meeting, 0).wiring;
    bus_ids_ = bus_ids;
    itineraries_.clear();
  }
  return itineraries_.try_emplace({job.collective, job.root}, job.collective, wiring_, job.root).first->second;
}

bool Crew::run(Meeting& meeting, Gpu& gpu, const Job& job) {
  own_board(meeting).introduction = {gpu.bus_id(), digest_of(job)};
  meeting.pass(false);
  std::vector<BusId> bus_ids;
  bool all_agree = true;
  for (int rank = 0; rank < meeting.size(); ++rank) {
    const Introduction& heard = board_of(meeting, rank).introduction;
    bus_ids.push_back(heard.bus_id);
    all_agree &= heard.digest == own_board(meeting).introduction.digest;
  }
  const Itinerary& itinerary = itinerary_for(job, meeting, bus_ids);

  // Staging reports what goes wrong before a buffer is written, if it goes wrong there too.
  std::exception_ptr failure;
  Trip trip(gpu, job, itinerary, meeting.rank(), segment_bytes_);
  const auto prepare = [&] { return trip.prepare(own_board(meeting).exhibits); };
  if (meeting.pass(!all_agree || !itinerary.is_possible || !attempt(failure, prepare))) return false;
  const auto exhibits_of = [&](int rank) { return &board_of(meeting, rank).exhibits; };
  is_hopeless_ = meeting.pass(!attempt(failure, [&] { return trip.reach(exhibits_of); }));
  if (is_hopeless_) return false;

  for (std::size_t tick = 0; tick < trip.ticks(); ++tick) {
    if (!meeting.pass(!attempt(failure, [&] { return trip.work(tick), true; }))) continue;
    if (failure) std::rethrow_exception(failure);
    throw Error("the GPU of another rank has failed");
  }
  trip.end();
  return true;
}

}  // namespace tutti::gpu
