#include "coll/hier/hierarchical_team.hpp"

#include <chrono>
#include <numeric>

#include "schedule/catalogue.hpp"
#include "coll/hier/one_pass.hpp"
#include "coll/hier/rows.hpp"
#include "coll/hier/survey.hpp"
#include "coll/hier/vectors.hpp"

namespace tutti {
namespace {

/// Only leagues with one of the first mailboxes on all ranks may convene, which bounds the host's communicators.
constexpr int most_convened = 8;

template <class Value>
std::vector<Value> from_badges(const std::vector<Team::Badge>& badges, Value (*pick)(const Team::Badge&)) {
  std::vector<Value> values(badges.size());
  std::ranges::transform(badges, values.begin(), pick);
  return values;
}

/// Keeps the network moving while this rank waits for its node, for as long as it lives.
class Errands {
 public:
  Errands(Team& team, Executor& executor)
      : waiter_(team.is_alone() ? nullptr : &team.context().channel.waiter()), executor_(executor) {
    if (waiter_ != nullptr) waiter_->meanwhile = &advance_;
  }
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands() {
    if (waiter_ != nullptr) waiter_->meanwhile = nullptr;
    if (std::uncaught_exceptions() > exceptions_) executor_.clear();
  }

  bool operator()() const { return executor_.advance(); }

 private:
  Waiter* waiter_;
  Executor& executor_;
  FunctionRef<bool()> advance_ = *this;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace

std::unique_ptr<League> League::form(Engine& engine, Fabric& fabric, Bootstrap& group,
                                     std::unique_ptr<Network> network) {
  const Team::Badge own{fabric.seat.home, fabric.seat.job_rank, fabric.take_mailbox()};
  std::vector<Team::Badge> badges;
  if (std::unique_ptr<Team> team = Team::form_stage(engine, group, own, badges))
    return std::make_unique<League>(engine, fabric, std::move(network), std::move(team), badges, group.rank());
  fabric.put_back(own.mailbox);
  return nullptr;
}

League::League(Engine& engine, Fabric& fabric, std::unique_ptr<Network> network, std::unique_ptr<Team> team,
               const std::vector<Team::Badge>& badges, int rank)
    : engine_(engine),
      fabric_(fabric),
      network_(std::move(network)),
      team_(std::move(team)),
      rank_(rank),
      mailbox_(badges[rank].mailbox),
      homes_(from_badges<int>(badges, [](const Team::Badge& badge) { return badge.home; })),
      executor_(*network_,
                from_badges<Address>(badges,
                                     [](const Team::Badge& badge) {
                                       return Address{badge.job_rank, badge.mailbox};
                                     }),
                rank, engine.waiting()),
      is_one_pass_(engine.settings().reproducible || engine.settings().schedule == one_pass_way.name),
      can_delegate_(network_->can_delegate() &&
                    std::ranges::max(badges, {}, &Team::Badge::mailbox).mailbox < most_convened) {
  if (fabric.costs)
    costs_ = fabric.costs->among(from_badges<int>(badges, [](const Team::Badge& badge) { return badge.job_rank; }));
  line_up();
  for (int member = 0; member < lineup().size() && !team_->is_alone(); ++member) {
    if (homes_[member] == homes_[rank]) team_->context().channel.rank_names.push_back(member);
  }
  if (engine.settings().links == "adapt" && lineup().nodes() <= Costs::most_hosts) drift_.emplace();
  const TeamShape own{.ranks = lineup().size(), .nodes = lineup().nodes()};
  rules_ = engine.tuning().rules_for(own);
  if (costs_) return;
  modelled_prices_ = prices_of(engine.tuning().model);
  shape_ = shape_for(engine.settings(), engine.tuning(), own);
}

void League::line_up() {
  best_.emplace(Lineup(homes_, costs_ ? &*costs_ : nullptr), *team_, executor_, fingerprint_, engine_.settings(),
                rank_);
  ordered_.reset();
  has_delegates_ = false;
  if (multicast_) multicast_->reset();
  if (in_network_) in_network_->reset();
}

double League::link_seconds_per_byte() {
  if (costs_) return costs_->between(lineup().speaker(0, {}), lineup().speaker(1, {})).seconds_per_byte;
  const Errands errands(*team_, executor_);
  best_->orders = orders_for(Collective::barrier, 0);
  return time_one_link(*best_);
}

const Costs& League::survey() {
  {
    const Errands errands(*team_, executor_);
    best_->orders = orders_for(Collective::barrier, 0);
    costs_ = survey_links(*best_);
    shape_ = {};
    modelled_prices_.reset();
  }
  line_up();
  return *costs_;
}

Play& League::flat() {
  if (flat_) return *flat_;
  std::vector<int> own_homes(homes_.size());
  std::iota(own_homes.begin(), own_homes.end(), 0);
  alone_.emplace(engine_).become_stage();
  return flat_.emplace(Lineup(own_homes, nullptr), *alone_, executor_, fingerprint_, engine_.settings(), rank_);
}

Play& League::ordered() {
  if (lineup().keeps_order()) return *best_;
  if (!ordered_)
    ordered_.emplace(Lineup(homes_, costs_ ? &*costs_ : nullptr, Lineup::Ring::by_rank), *team_, executor_,
                     fingerprint_, engine_.settings(), rank_);
  // Where ranks of different nodes take turns, no node's inputs can be folded ahead of the others'.
  return ordered_->lineup.keeps_order() ? *ordered_ : flat();
}

bool League::leaves_to_host(Collective collective, std::size_t block_bytes, bool is_native) const {
  if (rules_.empty() || (is_reduction(collective) && (!is_native || is_one_pass_)) ||
      has_opt_in_way(collective, block_bytes))
    return false;
  const TunedRule* rule = rule_for(rules_, engine_.settings(), {collective, block_bytes});
  return rule != nullptr && rule->method.is_host();
}

Orders League::orders_for(Collective collective, std::size_t block_bytes) const {
  const TunedRule* rule = rule_for(rules_, engine_.settings(), {collective, block_bytes});
  return orders_under(engine_.settings(), rule,
                      rule == nullptr && modelled_prices_ ? *modelled_prices_ : lineup().prices(), shape_);
}

Play& League::play_for(Collective collective, std::size_t block_bytes, const Reduction& reduction,
                       const Orders& orders) {
  // A reduce-scatter of nothing has no operator.
  if (is_one_pass_ || (reduction.kernel == nullptr && reduction.user == nullptr)) return *best_;
  if (collective == Collective::scan || collective == Collective::exscan || !reduction.commutes()) return ordered();
  return collective == Collective::reduce && reduces_flatly(block_bytes, lineup(), orders) ? flat() : *best_;
}

bool League::may_delegate(Collective collective, bool is_native, const Orders& orders) {
  if (!can_delegate_ || orders.schedule != delegated_way.name || !may_be_delegated(collective) ||
      (is_reduction(collective) && !is_native))
    return false;
  if (!std::exchange(has_delegates_, true))
    network_->convene(lineup().speaker(best_->node, {}) == rank_ ? best_->node : -1);
  return true;
}

bool League::has_opt_in_way(Collective collective, std::size_t block_bytes) const {
  using enum Collective;
  if ((!multicast_ && !in_network_) || engine_.settings().schedule != "auto") return false;
  if (collective == bcast) return multicast_ && Multicast::suits(lineup(), block_bytes);
  return in_network_ && (collective == barrier || ((collective == allreduce || collective == reduce) && !is_one_pass_));
}

bool League::run_opt_in_way(Collective collective, std::size_t block_bytes, const Call& call, bool is_native,
                            Feed* feed) {
  if (!has_opt_in_way(collective, block_bytes)) return false;
  Play& play = *best_;
  play.orders = orders_for(Collective::allreduce, block_bytes);
  play.status = Status::ok;
  const Unfed afterwards(play);
  play.feed = feed;
  if (collective != Collective::bcast) return in_network_->run(play, collective, call, is_native);
  const bool has_run = multicast_->run(play, call);
  fabric_.repaired_packets += multicast_->take_repairs();
  return has_run;
}

Play& League::dispatch(Collective collective, std::size_t block_bytes, const Call& call, bool is_native, Feed* feed) {
  using enum Collective;
  if (run_opt_in_way(collective, block_bytes, call, is_native, feed)) return *best_;
  const Orders orders = orders_for(collective, block_bytes);
  Play& play = play_for(collective, block_bytes, call.reduction, orders);
  play.orders = orders;
  play.status = Status::ok;
  play.feed = feed;

  if (is_one_pass_ && is_reduction(collective)) {
    if (feed != nullptr) std::exchange(play.feed, nullptr)->need_all();
    run_in_one_pass(play, collective, call);
  } else if (may_delegate(collective, is_native, orders)) {
    run_delegated(play, *network_, collective, call);
  } else if (collective == scan || collective == exscan) {
    run_scan(play, collective, call);
  } else if (collective == barrier || works_on_a_vector(collective)) {
    run_vector(play, collective == barrier ? allreduce : collective, call);
  } else if (collective == allgatherv || is_reduction(collective)) {
    run_row(play, collective, block_bytes, call);
  } else if (has_equal_blocks(collective)) {
    move_equal_blocks(play, collective, block_bytes, call);
  } else {
    uneven_.move(play, collective, call);
  }
  play.feed = nullptr;
  return play;
}

Status League::run(const Team::Request& request, bool is_native, Feed* feed) {
  // A barrier is an allreduce of one byte.
  static const Reduction any_of{find_reduce_kernel(Operator::bor, Element::u8, Simd::baseline), nullptr, 1, Order::any};
  std::byte token{};
  const Call meeting{.send = {{&token, 1}}, .receive = {{&token, 1}}, .reduction = any_of, .in_place = true};
  const Call& call = request.collective == Collective::barrier ? meeting : request.call;

  using Clock = std::chrono::steady_clock;
  const bool is_watched = drift_ && request.block_bytes >= Drift::least_bytes;
  const Clock::time_point start = is_watched ? Clock::now() : Clock::time_point{};
  const Errands errands(*team_, executor_);
  fingerprint_ = {request.collective, request.call};
  executor_.tag_offset = fabric_.tag_offset(fingerprint_);
  network_->expect(request.collective);
  const Play& play = dispatch(request.collective, request.block_bytes, call, is_native, feed);
  const Status status = executor_.take_misfit() ? Status::truncated : play.status;
  network_->expect(Collective::barrier);
  latest_way_ = play.way;
  if (engine_.settings().summary) fabric_.count(request.collective, play.way);
  if (is_watched) watch(request, std::chrono::duration<float>(Clock::now() - start).count());
  return status;
}

void League::watch(const Team::Request& request, float seconds) {
  const auto agree = [&](float own) {
    best_->orders = orders_for(Collective::barrier, 0);
    maximize(*best_, {&own, 1});
    return own;
  };
  if (!drift_->record(request.collective, request.block_bytes, seconds, agree)) return;
  const std::string before = lineup().describe();
  survey();
  const bool has_changed = lineup().describe() != before;
  fabric_.regroupings += has_changed;
  drift_->restart(has_changed);
}

}  // namespace tutti
