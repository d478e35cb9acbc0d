// How ranks agree on the rings of a new team.

#include <algorithm>

#include "team/algorithms.hpp"
#include "team/team.hpp"

namespace tutti {
namespace {

/// What a rank brings to a team.
struct Offer {
  static constexpr std::uint32_t no_ring = UINT32_MAX;

  std::uint64_t last_call = 0;
  std::uint32_t ring = no_ring;
  Conditions conditions;
  Team::Part part;
};

Offer offer(Engine& engine, const Ring* ring, Team::Part part) {
  if (ring == nullptr) return {.part = part};
  return {ring->progress.load().call, static_cast<std::uint32_t>(engine.rings().index_of(ring)), engine.conditions(),
          part};
}

/// The team of those who made `offers`, or null unless `size` of them have a ring.
std::unique_ptr<Team> accept(Engine& engine, Ring* own, std::span<const Offer> offers, int size) {
  if (std::ranges::count_if(offers, [](const Offer& offer) { return offer.ring != Offer::no_ring; }) != size) {
    if (own != nullptr) engine.rings().retire(own, {}, 0);
    return nullptr;
  }
  std::vector<Ring*> rings(offers.size());
  std::uint64_t last_call = 0;
  Conditions all{.heaps = true, .cma = true};
  for (const Offer& offer : offers) {
    rings[offer.part.rank] = engine.rings().at(offer.ring);
    last_call = std::max(last_call, offer.last_call);
    all = {all.crowded || offer.conditions.crowded, all.heaps && offer.conditions.heaps,
           all.cma && offer.conditions.cma};
  }
  // Numbering on from the rings' past makes every old flag stale, so none has to be cleared.
  return std::make_unique<Team>(engine, std::move(rings), last_call + 1, all);
}

/// An allgather that no setting changes and no summary counts.
std::vector<Offer> exchange(Context& context, Offer own) {
  static const Algorithm& flag = *find_algorithm(Collective::allgather, "flag").algorithm;
  static const Algorithm& gated = *find_algorithm(Collective::allgather, "gated").algorithm;
  std::vector<Offer> all(context.channel.size());
  const Call call{.send = {{reinterpret_cast<std::byte*>(&own), sizeof own}},
                  .receive = {{reinterpret_cast<std::byte*>(all.data()), sizeof own}, sizeof own}};
  (context.wide ? gated : flag).run(context, call);
  context.channel.finish_call();
  return all;
}

}  // namespace

std::unique_ptr<Team> Team::form(Engine& engine, Bootstrap& group) {
  if (group.size() == 1) return std::make_unique<Team>(engine);
  if (group.size() > max_team_size) return nullptr;
  Ring* own = engine.rings().take();
  return accept(engine, own, group.allgather(offer(engine, own, {.rank = group.rank()})), group.size());
}

std::unique_ptr<Team> Team::divide(Part part) {
  if (!outfit_) return nullptr;
  Ring* own = part.size > 1 ? engine_.rings().take_spare() : nullptr;
  std::vector<Offer> offers = exchange(context(), offer(engine_, own, part));
  if (own == nullptr) return nullptr;
  std::erase_if(offers, [&](const Offer& other) { return other.part.colour != part.colour || other.part.size == 0; });
  return accept(engine_, own, offers, part.size);
}

}  // namespace tutti
