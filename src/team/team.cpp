#include "team/team.hpp"

#include <algorithm>

#include "team/algorithms.hpp"

namespace tutti {

std::unique_ptr<Team> Team::form(Engine& engine, Bootstrap& group) {
  if (group.size() == 1) return std::make_unique<Team>(engine, 0, std::vector<Ring*>(1), 0);
  if (group.size() > max_team_size) return nullptr;

  struct Offer {
    std::size_t ring = SIZE_MAX;
    std::uint64_t last_call = 0;
  };
  RingPool& pool = engine.rings();
  Ring* own = pool.take();
  const std::vector<Offer> offers =
      group.allgather(own != nullptr ? Offer{pool.index_of(own), own->progress.load().call} : Offer{});

  std::vector<Ring*> rings;
  rings.reserve(offers.size());
  std::uint64_t last_call = 0;
  for (const Offer& offer : offers) {
    if (offer.ring == SIZE_MAX) {
      if (own != nullptr) pool.retire(own, {}, 0);
      return nullptr;
    }
    rings.push_back(pool.at(offer.ring));
    last_call = std::max(last_call, offer.last_call);
  }
  // Numbering on from the rings' past makes every old flag stale, so none has to be cleared.
  return std::make_unique<Team>(engine, group.rank(), std::move(rings), last_call + 1);
}

Team::Team(Engine& engine, int rank, std::vector<Ring*> rings, std::uint64_t first_call)
    : engine_(engine),
      plan_(engine.plan(static_cast<int>(rings.size()))),
      calls_(algorithm_table().size()),
      rings_(std::move(rings)) {
  if (rings_.size() > 1) {
    context_.emplace(Channel(rank, rings_, first_call, engine.waiting()), engine.settings(), engine.crowded());
  }
}

Team::~Team() {
  engine_.add_calls(calls_);
  if (context_) engine_.rings().retire(&context_->channel.own_ring(), std::move(rings_), context_->channel.call());
}

Status Team::run_alone(Collective collective, const Call& call) {
  if (collective == Collective::exscan) return Status::ok;
  const Buffer from = call.send[0];
  const Buffer to = call.receive[0];
  copy(to, from, 0, std::min(from.bytes, to.bytes));
  return from.bytes <= to.bytes ? Status::ok : Status::truncated;
}

}  // namespace tutti
