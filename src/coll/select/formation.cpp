// How ranks agree on the segments of a new team.

#include <algorithm>

#include "base/assert.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/team.hpp"

namespace tutti {
namespace {

/// What a rank contributes to a new team. It fits on a header's cache line.
struct Offer {
  static constexpr std::uint32_t no_segment = UINT32_MAX;
  static constexpr std::uint64_t no_control_block = UINT64_MAX;

  std::uint64_t last_call = 0;
  std::uint64_t control_block = no_control_block;
  std::uint32_t segment = no_segment;
  std::int32_t colour = 0;
  std::int16_t rank = -1;  ///< in the new team; -1 if this rank is in none
  Conditions conditions;
};

static_assert(sizeof(Header) + sizeof(Offer) <= line_bytes);

/// An offer's last call and conditions, as one word.
std::uint64_t pack(const Offer& offer) {
  const auto [oversubscribed, heaps, cma] = offer.conditions;
  return offer.last_call << 3 | (oversubscribed ? 4 : 0) | (heaps ? 2 : 0) | (cma ? 1 : 0);
}

Offer unpack(std::uint64_t word) {
  return {.last_call = word >> 3, .conditions = {(word & 4) != 0, (word & 2) != 0, (word & 1) != 0}};
}

/// What this rank has set aside for a team that may fail to form.
struct Reservation {
  std::optional<ArenaIndex> segment;
  ControlBlock* control_block = nullptr;
};

Reservation reservation(Engine& engine, std::optional<ArenaIndex> segment) {
  const bool may_have_block = segment && engine.arena().row_of(*segment) < ControlBlocks::most_teams;
  return {segment, may_have_block ? engine.control_blocks().take() : nullptr};
}

Offer offer(Engine& engine, const Reservation& own, Team::Part part) {
  Offer made{.colour = part.colour, .conditions = engine.conditions()};
  if (part.size > 0) made.rank = static_cast<std::int16_t>(part.rank);
  if (own.control_block != nullptr) made.control_block = engine.shared_heaps().offset_of(own.control_block);
  if (own.segment) {
    made.last_call = engine.arena().segment(*own.segment).progress.load().call;
    made.segment = *own.segment;
  }
  return made;
}

/// The members of a nonblocking engine, by rank. Empty, with `own` put back, unless each rank has offered a control
/// block.
std::vector<NbcEngine::Member> accept_control_blocks(Engine& engine, ControlBlock* own, std::span<const Offer> offers) {
  std::vector<NbcEngine::Member> members;
  if (std::ranges::count(offers, Offer::no_control_block, &Offer::control_block) > 0) {
    engine.control_blocks().put_back(own);
    return members;
  }
  members.resize(offers.size());
  for (const Offer& offer : offers) members[offer.rank] = {engine.arena().owner_of(offer.segment), offer.control_block};
  return members;
}

void withdraw(Engine& engine, const Reservation& own) {
  if (own.segment) engine.segments().retire(*own.segment, {}, 0);
  engine.control_blocks().put_back(own.control_block);
}

/// The team of the ranks that made `offers`, or null unless `size` of them have a segment.
std::unique_ptr<Team> accept(Engine& engine, const Reservation& own, std::span<const Offer> offers, int size) {
  if (std::ranges::count_if(offers, [](const Offer& offer) { return offer.segment != Offer::no_segment; }) != size) {
    withdraw(engine, own);
    return nullptr;
  }
  std::vector<ArenaIndex> segments(offers.size());
  std::uint64_t last_call = 0;
  Conditions all{.heaps = true, .cma = true};
  for (const Offer& offer : offers) {
    segments[offer.rank] = offer.segment;
    last_call = std::max(last_call, offer.last_call);
    all = {all.oversubscribed || offer.conditions.oversubscribed, all.heaps && offer.conditions.heaps,
           all.cma && offer.conditions.cma};
  }
  // Numbering calls on from the segments' last call makes every old flag stale, so none has to be cleared.
  return std::make_unique<Team>(engine, std::move(segments), last_call + 1, all,
                                accept_control_blocks(engine, own.control_block, offers));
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

std::unique_ptr<Team> Team::form(Engine& engine, Bootstrap& group, SegmentPool::Need need) {
  if (group.size() == 1) return std::make_unique<Team>(engine);
  if (group.size() > max_team_size) return nullptr;
  const Reservation own = reservation(engine, engine.segments().take(need));
  return accept(engine, own, group.allgather(offer(engine, own, {.rank = group.rank(), .size = group.size()})),
                group.size());
}

std::unique_ptr<Team> Team::form_subteam(Engine& engine, Bootstrap& group, PeerInfo own, std::vector<PeerInfo>& all) {
  // Every rank of the group gets one of these from every other, so the rest of an offer stays in its segment.
  struct Entry {
    PeerInfo peer_info;
    ArenaIndex segment;
  };
  const Reservation reserved{.segment = engine.segments().take()};
  const Offer own_offer = offer(engine, reserved, {});
  if (reserved.segment) engine.arena().segment(*reserved.segment).offer = pack(own_offer);
  const std::vector<Entry> entries = group.allgather(Entry{own, own_offer.segment});

  all.reserve(entries.size());
  std::vector<int> node_sizes;
  for (const auto& [peer_info, segment] : entries) {
    all.push_back(peer_info);
    if (peer_info.home >= std::ssize(node_sizes)) node_sizes.resize(2 * (peer_info.home + std::size_t{1}));
    ++node_sizes[peer_info.home];
  }
  const bool can_form = std::ranges::all_of(entries, [&](const Entry& entry) {
    const int size = node_sizes[entry.peer_info.home];
    return entry.peer_info.mailbox >= 0 && size <= max_team_size && (size == 1 || entry.segment != Offer::no_segment);
  });
  std::vector<Offer> offers;
  for (const auto& [peer_info, segment] : entries) {
    if (peer_info.home != own.home || !can_form) continue;
    // A peer offers its segment again only after this rank has joined the team.
    Offer made = node_sizes[own.home] > 1 ? unpack(engine.arena().segment(segment).offer) : Offer{};
    made.segment = segment;
    made.rank = static_cast<std::int16_t>(offers.size());
    offers.push_back(made);
  }
  if (!can_form || offers.size() == 1) withdraw(engine, reserved);
  if (!can_form) return nullptr;
  std::unique_ptr<Team> team = offers.size() == 1 ? std::make_unique<Team>(engine)
                                                  : accept(engine, reserved, offers, narrow<int>(offers.size()));
  team->become_subteam();
  return team;
}

std::unique_ptr<Team> Team::divide(Part part) {
  if (!team_state_) return nullptr;
  const Reservation own =
      reservation(engine_, part.size > 1 ? engine_.segments().take(SegmentPool::Need::spare) : std::nullopt);
  std::vector<Offer> offers = exchange(context(), offer(engine_, own, part));
  if (!own.segment) return nullptr;
  std::erase_if(offers, [&](const Offer& other) { return other.colour != part.colour || other.rank < 0; });
  return accept(engine_, own, offers, part.size);
}

std::shared_ptr<NbcEngine> Team::make_nbc_engine(std::size_t bytes) {
  if (!team_state_) return nullptr;
  Channel& channel = context().channel;
  const bool has_memory = engine_.control_blocks().reserve(bytes);
  const Reservation own =
      has_memory ? reservation(engine_, segments_[channel.rank()]) : Reservation{segments_[channel.rank()]};
  const std::vector<Offer> offers =
      exchange(context(), offer(engine_, own, {.rank = channel.rank(), .size = channel.size()}));
  const std::vector<NbcEngine::Member> members = accept_control_blocks(engine_, own.control_block, offers);
  if (members.empty() && has_memory) engine_.control_blocks().end_reservation(bytes);
  return members.empty() ? nullptr : open_nbc_engine(members, bytes);
}

}  // namespace tutti
