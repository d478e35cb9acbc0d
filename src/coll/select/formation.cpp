// How ranks agree on the rings of a new team.

#include <algorithm>
#include <unordered_map>

#include "coll/select/algorithms.hpp"
#include "coll/select/team.hpp"

namespace tutti {
namespace {

/// What a rank brings to a team. It fits on a flag's line.
struct Offer {
  static constexpr std::uint32_t no_ring = UINT32_MAX;
  static constexpr std::uint64_t no_anchor = UINT64_MAX;

  std::uint64_t last_call = 0;
  std::uint64_t anchor = no_anchor;
  std::uint32_t ring = no_ring;
  std::int32_t colour = 0;
  std::int16_t rank = -1;  ///< in the new team, if it is in one
  Conditions conditions;
};

static_assert(sizeof(Note) + sizeof(Offer) <= line_bytes);

/// What this rank has set aside for a team that may not come about.
struct Stake {
  Ring* ring = nullptr;
  Anchor* anchor = nullptr;
};

Stake stake(Engine& engine, Ring* ring) { return {ring, ring != nullptr ? engine.anchors().take() : nullptr}; }

Offer offer(Engine& engine, const Stake& own, Team::Part part) {
  Offer made{.colour = part.colour, .conditions = engine.conditions()};
  if (part.size > 0) made.rank = static_cast<std::int16_t>(part.rank);
  if (own.anchor != nullptr) made.anchor = engine.commons().offset_of(own.anchor);
  if (own.ring != nullptr) {
    made.last_call = own.ring->progress.load().call;
    made.ring = engine.rings().index_of(own.ring);
  }
  return made;
}

/// The members of a board, by rank. Empty, with `own` put back, unless each has an anchor.
std::vector<Board::Member> accept_anchors(Engine& engine, Anchor* own, std::span<const Offer> offers) {
  std::vector<Board::Member> members;
  if (std::ranges::count(offers, Offer::no_anchor, &Offer::anchor) > 0) {
    engine.anchors().put_back(own);
    return members;
  }
  members.resize(offers.size());
  for (const Offer& offer : offers)
    members[offer.rank] = {engine.rings().owner_of(engine.rings().at(offer.ring)), offer.anchor};
  return members;
}

void withdraw(Engine& engine, const Stake& own) {
  if (own.ring != nullptr) engine.rings().retire(own.ring, {}, 0);
  engine.anchors().put_back(own.anchor);
}

/// The team of those who made `offers`, or null unless `size` of them have a ring.
std::unique_ptr<Team> accept(Engine& engine, const Stake& own, std::span<const Offer> offers, int size) {
  if (std::ranges::count_if(offers, [](const Offer& offer) { return offer.ring != Offer::no_ring; }) != size) {
    withdraw(engine, own);
    return nullptr;
  }
  std::vector<Ring*> rings(offers.size());
  std::uint64_t last_call = 0;
  Conditions all{.heaps = true, .cma = true};
  for (const Offer& offer : offers) {
    rings[offer.rank] = engine.rings().at(offer.ring);
    last_call = std::max(last_call, offer.last_call);
    all = {all.crowded || offer.conditions.crowded, all.heaps && offer.conditions.heaps,
           all.cma && offer.conditions.cma};
  }
  // Numbering on from the rings' past makes every old flag stale, so none has to be cleared.
  return std::make_unique<Team>(engine, std::move(rings), last_call + 1, all,
                                accept_anchors(engine, own.anchor, offers));
}

/// An allgather that no setting changes and no summary counts.
std::vector<Offer> exchange(Context& context, Offer own) {
  static const Algorithm& flag = *find_algorithm(Collective::allgather, "flag").algorithm;
  static const Algorithm& gated = *find_algorithm(Collective::allgather, "gated").algorithm;
  std::vector<Offer> all(context.channel.size());
  const Call call{.send = {{reinterpret_cast<std::byte*>(&own), sizeof own}},
                  .receive = {{reinterpret_cast<std::byte*>(all.data()), sizeof own}, sizeof own}};
  run_aside(context, context.wide ? gated : flag, call);
  return all;
}

}  // namespace

std::unique_ptr<Team> Team::form(Engine& engine, Bootstrap& group) {
  if (group.size() == 1) return std::make_unique<Team>(engine);
  if (group.size() > max_team_size) return nullptr;
  const Stake own = stake(engine, engine.rings().take());
  return accept(engine, own, group.allgather(offer(engine, own, {.rank = group.rank(), .size = group.size()})),
                group.size());
}

std::unique_ptr<Team> Team::form_stage(Engine& engine, Bootstrap& group, Badge own, std::vector<Badge>& all) {
  struct Entry {
    Offer offer;
    Badge badge;
  };
  const Stake staked{.ring = engine.rings().take()};
  const std::vector<Entry> entries = group.allgather(Entry{offer(engine, staked, {}), own});

  std::unordered_map<int, int> node_sizes;
  std::vector<Offer> offers;
  for (const auto& [made, badge] : entries) {
    all.push_back(badge);
    const int rank = node_sizes[badge.home]++;
    if (badge.home == own.home) offers.emplace_back(made).rank = static_cast<std::int16_t>(rank);
  }
  const bool can_form = std::ranges::all_of(entries, [&](const Entry& entry) {
    const int size = node_sizes[entry.badge.home];
    return entry.badge.mailbox >= 0 && size <= max_team_size && (size == 1 || entry.offer.ring != Offer::no_ring);
  });
  if (!can_form || offers.size() == 1) withdraw(engine, staked);
  if (!can_form) return nullptr;
  std::unique_ptr<Team> team = offers.size() == 1 ? std::make_unique<Team>(engine)
                                                  : accept(engine, staked, offers, static_cast<int>(offers.size()));
  team->become_stage();
  return team;
}

std::unique_ptr<Team> Team::divide(Part part) {
  if (!outfit_) return nullptr;
  const Stake own = stake(engine_, part.size > 1 ? engine_.rings().take_spare() : nullptr);
  std::vector<Offer> offers = exchange(context(), offer(engine_, own, part));
  if (own.ring == nullptr) return nullptr;
  std::erase_if(offers, [&](const Offer& other) { return other.colour != part.colour || other.rank < 0; });
  return accept(engine_, own, offers, part.size);
}

std::shared_ptr<Board> Team::make_board(std::size_t bytes) {
  if (!outfit_) return nullptr;
  Channel& channel = context().channel;
  const bool has_memory = engine_.anchors().reserve(bytes);
  const Stake own = has_memory ? stake(engine_, &channel.own_ring()) : Stake{&channel.own_ring()};
  const std::vector<Offer> offers =
      exchange(context(), offer(engine_, own, {.rank = channel.rank(), .size = channel.size()}));
  const std::vector<Board::Member> members = accept_anchors(engine_, own.anchor, offers);
  if (members.empty() && has_memory) engine_.anchors().end_reservation(bytes);
  if (members.empty()) return nullptr;
  return std::make_shared<Board>(engine_.commons(), engine_.anchors(), channel.rank(), members, context().stage_copier,
                                 bytes);
}

}  // namespace tutti
