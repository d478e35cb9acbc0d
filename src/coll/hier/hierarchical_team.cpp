#include "coll/hier/hierarchical_team.hpp"

#include <chrono>
#include <numeric>

#include "coll/hier/gpu_slices.hpp"
#include "coll/hier/one_pass.hpp"
#include "coll/hier/rows.hpp"
#include "coll/hier/survey.hpp"
#include "coll/hier/vectors.hpp"
#include "schedule/catalogue.hpp"

namespace tutti {
namespace {

/// A hierarchical team may make a communicator of its leaders only if all its ranks have a mailbox below this number.
/// That bounds how many communicators Tutti takes from the MPI.
constexpr int most_leader_communicators = 8;

template <class Pick>
auto from_peer_infos(const std::vector<Team::PeerInfo>& peer_infos, Pick pick) {
  std::vector<std::decay_t<std::invoke_result_t<Pick, const Team::PeerInfo&>>> values(peer_infos.size());
  std::ranges::transform(peer_infos, values.begin(), pick);
  return values;
}

/// A vector goes through a node's GPUs together from this many times the least block that goes from GPU to GPU.
constexpr std::size_t least_gpu_blocks = 16;

/// While this object lives, the rank drives the network whenever it waits for its subteam.
class NetworkProgress {
 public:
  NetworkProgress(Team& team, Executor& executor)
      : waiter_(team.is_alone() ? nullptr : &team.context().channel.waiter()), executor_(executor) {
    if (waiter_ != nullptr) waiter_->meanwhile = &advance_;
  }
  NetworkProgress(const NetworkProgress&) = delete;
  NetworkProgress& operator=(const NetworkProgress&) = delete;
  ~NetworkProgress() {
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

std::unique_ptr<HierarchicalTeam> HierarchicalTeam::form(Engine& engine, NetworkContext& network_context,
                                                         Bootstrap& group, std::unique_ptr<Transport> network) {
  const Team::PeerInfo own{network_context.position.home, network_context.position.job_rank,
                           narrow<std::int16_t>(network_context.take_mailbox()), engine.place().domains[1]};
  std::vector<Team::PeerInfo> peer_infos;
  if (std::unique_ptr<Team> team = Team::form_subteam(engine, group, own, peer_infos))
    return std::make_unique<HierarchicalTeam>(engine, network_context, std::move(network), std::move(team), peer_infos,
                                              group.rank());
  network_context.put_back(own.mailbox);
  return nullptr;
}

HierarchicalTeam::HierarchicalTeam(Engine& engine, NetworkContext& network_context, std::unique_ptr<Transport> network,
                                   std::unique_ptr<Team> team, const std::vector<Team::PeerInfo>& peer_infos, int rank)
    : engine_(engine),
      network_context_(network_context),
      network_(std::move(network)),
      team_(std::move(team)),
      rank_(rank),
      mailbox_(peer_infos[rank].mailbox),
      homes_(from_peer_infos(peer_infos, &Team::PeerInfo::home)),
      domains_(from_peer_infos(peer_infos, &Team::PeerInfo::domain)),
      executor_(*network_,
                from_peer_infos(peer_infos,
                                [](const Team::PeerInfo& peer_info) {
                                  return Address{peer_info.job_rank, peer_info.mailbox};
                                }),
                rank, engine.waiting()),
      is_one_pass_(engine.settings().reproducible || engine.settings().schedule == one_pass_algorithm.name),
      can_delegate_(network_->can_delegate() &&
                    std::ranges::max(peer_infos, {}, &Team::PeerInfo::mailbox).mailbox < most_leader_communicators) {
  if (network_context.costs)
    costs_ = network_context.costs->among(from_peer_infos(peer_infos, &Team::PeerInfo::job_rank));
  rebuild_layout();
  const std::span<const int> members = node_layout().members(best_->node);
  if (!team_->is_alone()) team_->context().channel.rank_names.assign(members.begin(), members.end());
  if (engine.settings().links == "adapt" && node_layout().nodes() <= Costs::most_hosts) drift_.emplace();
  const TeamShape own{.ranks = node_layout().size(), .nodes = node_layout().nodes()};
  rules_ = engine.tuning().rules_for(own);
  if (costs_) return;
  modelled_prices_ = prices_of(engine.tuning().model);
  if (!modelled_prices_ && network_context.rdma_gigabits > 0) {
    modelled_prices_ = Prices::of_rdma(network_context.rdma_gigabits);
    delegates_sums_ = rules_.empty();
  }
  shape_ = shape_for(engine.settings(), engine.tuning(), own);
}

void HierarchicalTeam::rebuild_layout() {
  best_.emplace(NodeLayout(homes_, costs_ ? &*costs_ : nullptr, NodeLayout::Ring::cheapest, domains_), *team_,
                executor_, fingerprint_, engine_.settings(), rank_);
  ordered_.reset();
  has_delegates_ = false;
  if (multicast_) multicast_->reset();
  if (in_network_) in_network_->reset();
}

double HierarchicalTeam::link_seconds_per_byte() {
  if (costs_) return costs_->between(node_layout().leader_for(0, {}), node_layout().leader_for(1, {})).seconds_per_byte;
  const NetworkProgress network_progress(*team_, executor_);
  best_->preferences = preferences_for(Collective::barrier, 0);
  return time_one_link(*best_);
}

const Costs& HierarchicalTeam::survey() {
  {
    const NetworkProgress network_progress(*team_, executor_);
    best_->preferences = preferences_for(Collective::barrier, 0);
    costs_ = survey_links(*best_);
    shape_ = {};
    modelled_prices_.reset();
    delegates_sums_ = false;
  }
  rebuild_layout();
  return *costs_;
}

HierContext& HierarchicalTeam::flat() {
  if (flat_) return *flat_;
  std::vector<int> own_homes(homes_.size());
  std::iota(own_homes.begin(), own_homes.end(), 0);
  alone_.emplace(engine_).become_subteam();
  return flat_.emplace(NodeLayout(own_homes, nullptr), *alone_, executor_, fingerprint_, engine_.settings(), rank_);
}

HierContext& HierarchicalTeam::ordered() {
  if (node_layout().keeps_order()) return *best_;
  if (!ordered_)
    ordered_.emplace(NodeLayout(homes_, costs_ ? &*costs_ : nullptr, NodeLayout::Ring::by_rank, domains_), *team_,
                     executor_, fingerprint_, engine_.settings(), rank_);
  // Where the ranks of different nodes are interleaved, no node's inputs can be reduced ahead of the others'.
  return ordered_->node_layout.keeps_order() ? *ordered_ : flat();
}

bool HierarchicalTeam::leaves_to_mpi(Collective collective, std::size_t block_bytes, bool is_native) const {
  if (rules_.empty() || (is_reduction(collective) && (!is_native || is_one_pass_)) ||
      has_opt_in_algorithm(collective, block_bytes))
    return false;
  const TunedRule* rule = rule_for(rules_, engine_.settings(), {collective, block_bytes});
  return rule != nullptr && rule->method.is_host();
}

std::size_t HierarchicalTeam::most_flat_reduce_bytes() const {
  const Preferences preferences = preferences_for(Collective::reduce, 0);
  // MPIs turn to other algorithms soon after this.
  const auto bytes = std::min(static_cast<std::size_t>(preferences.prices.overhead_bytes), kib);
  return rules_.empty() && !is_one_pass_ && reduces_flatly(bytes, node_layout(), preferences) ? bytes : 0;
}

Preferences HierarchicalTeam::preferences_for(Collective collective, std::size_t block_bytes) const {
  const TunedRule* rule = rule_for(rules_, engine_.settings(), {collective, block_bytes});
  return preferences_under(engine_.settings(), rule,
                           rule == nullptr && modelled_prices_ ? *modelled_prices_ : node_layout().prices(), shape_);
}

HierContext& HierarchicalTeam::context_for(Collective collective, std::size_t block_bytes, const Reduction& reduction,
                                           const Preferences& preferences) {
  // A reduce-scatter of nothing has no operator.
  if (is_one_pass_ || (reduction.kernel == nullptr && reduction.user == nullptr)) return *best_;
  if (collective == Collective::scan || collective == Collective::exscan || !reduction.commutes()) return ordered();
  return collective == Collective::reduce && reduces_flatly(block_bytes, node_layout(), preferences) ? flat() : *best_;
}

bool HierarchicalTeam::may_delegate(Collective collective, bool is_native, const Preferences& preferences) {
  const bool is_wanted = preferences.schedule == delegated_algorithm.name ||
                         (delegates_sums_ && collective == Collective::allreduce && preferences.schedule == "auto");
  if (!can_delegate_ || !is_wanted || !may_be_delegated(collective) || (is_reduction(collective) && !is_native))
    return false;
  if (!std::exchange(has_delegates_, true))
    network_->choose_delegates(node_layout().leader_for(best_->node, {}) == rank_ ? best_->node : -1);
  return true;
}

bool HierarchicalTeam::has_opt_in_algorithm(Collective collective, std::size_t block_bytes) const {
  using enum Collective;
  if ((!multicast_ && !in_network_) || engine_.settings().schedule != "auto") return false;
  if (collective == bcast) return multicast_ && Multicast::suits(node_layout(), block_bytes);
  return in_network_ && (collective == barrier || ((collective == allreduce || collective == reduce) && !is_one_pass_));
}

bool HierarchicalTeam::run_opt_in_algorithm(Collective collective, std::size_t block_bytes, const Call& call,
                                            bool is_native, NodeGpus* gpus) {
  if (!has_opt_in_algorithm(collective, block_bytes)) return false;
  HierContext& context = *best_;
  context.preferences = preferences_for(Collective::allreduce, block_bytes);
  context.status = Result::ok;
  const WithoutStaging afterwards(context);
  context.staging = call.staging_pipeline();
  if (collective != Collective::bcast) return in_network_->run(context, collective, call, is_native);
  const bool has_run = multicast_->run(context, call, gpus);
  network_context_.repaired_packets += multicast_->take_repairs();
  return has_run;
}

HierContext& HierarchicalTeam::dispatch(Collective collective, std::size_t block_bytes, const Call& call,
                                        bool is_native, NodeGpus* gpus) {
  using enum Collective;
  StagingPipeline* staging = call.staging_pipeline();
  if (run_opt_in_algorithm(collective, block_bytes, call, is_native, gpus)) return *best_;
  const Preferences preferences = preferences_for(collective, block_bytes);
  HierContext& context = context_for(collective, block_bytes, call.reduction, preferences);
  context.preferences = preferences;
  context.status = Result::ok;
  context.staging = staging;

  if (gpus != nullptr) {
    run_on_gpus(context, collective, call, *gpus);
  } else if (is_one_pass_ && is_reduction(collective)) {
    if (staging != nullptr) std::exchange(context.staging, nullptr)->need_all();
    run_in_one_pass(context, collective, call);
  } else if (may_delegate(collective, is_native, preferences)) {
    run_delegated(context, *network_, collective, call);
  } else if (collective == scan || collective == exscan) {
    run_scan(context, collective, call);
  } else if (collective == barrier || works_on_a_vector(collective)) {
    run_vector(context, collective == barrier ? allreduce : collective, call);
  } else if (collective == allgatherv || is_reduction(collective)) {
    run_row(context, collective, block_bytes, call);
  } else if (has_equal_blocks(collective)) {
    move_equal_blocks(context, collective, block_bytes, call);
  } else {
    uneven_.move(context, collective, call);
  }
  context.staging = nullptr;
  return context;
}

bool HierarchicalTeam::agree_on_gpus(const Team::Request& request, NodeGpus* gpus) {
  const Settings& settings = engine_.settings();
  const Collective collective = request.collective;
  const Call& call = request.call;
  if (!settings.gpus.are_everywhere || settings.gpu_ipc_bytes == 0 || !suits_gpus(collective, node_layout()) ||
      call.send.total_bytes(node_layout().size()) < least_gpu_blocks * settings.gpu_ipc_bytes ||
      settings.compress != "off" || settings.schedule != "auto" || settings.aggregate != "off" ||
      (is_reduction(collective) && (is_one_pass_ || call.reduction.kernel == nullptr)))
    return false;
  Pause& pause = gpu_pauses_[index_of(collective)];
  if (pause.left > 0) return --pause.left, false;

  best_->preferences = preferences_for(Collective::allreduce, sizeof(std::uint64_t));
  const auto can_all = [&](bool can) {
    std::array cannot = {static_cast<std::uint64_t>(!can)};
    maximize(*best_, cannot);
    return cannot[0] == 0;
  };
  const bool agree = can_all(gpus != nullptr) && can_all(gpus != nullptr && gpus->connect());
  pause.left = pause.calls = agree ? 0 : std::min(2 * pause.calls + 1, 63);
  return agree;
}

Result HierarchicalTeam::run(const Team::Request& request, bool is_native, NodeGpus* gpus) {
  // A barrier is an allreduce of one byte.
  static const Reduction any_of{find_reduce_kernel(Operator::bor, Element::u8, Simd::baseline), nullptr, 1, Order::any};
  std::byte token{};
  const Call barrier_call{.send = {{&token, 1}}, .receive = {{&token, 1}}, .reduction = any_of, .in_place = true};
  const Call& call = request.collective == Collective::barrier ? barrier_call : request.call;

  using Clock = std::chrono::steady_clock;
  const bool is_watched = drift_ && request.block_bytes >= Drift::least_bytes;
  const Clock::time_point start = is_watched ? Clock::now() : Clock::time_point{};
  const NetworkProgress network_progress(*team_, executor_);
  fingerprint_ = {request.collective, request.call};
  executor_.tag_offset = network_context_.tag_offset(fingerprint_, calls_on_mpi_);
  const bool is_on_gpus = !std::exchange(has_declined_, false) && agree_on_gpus(request, gpus);
  if (gpus != nullptr && !is_on_gpus) return has_declined_ = true, Result::declined;
  ++calls_;
  network_->expect(request.collective);
  const HierContext& context = dispatch(request.collective, request.block_bytes, call, is_native, gpus);
  const Result status = executor_.take_misfit() ? Result::truncated : context.status;
  network_->expect(Collective::barrier);
  latest_algorithm_ = context.algorithm;
  if (engine_.settings().summary) network_context_.count(request.collective, context.algorithm);
  if (is_watched) watch(request, std::chrono::duration<float>(Clock::now() - start).count());
  return status;
}

void HierarchicalTeam::watch(const Team::Request& request, float seconds) {
  const auto agree = [&](float own) {
    best_->preferences = preferences_for(Collective::barrier, 0);
    maximize(*best_, {&own, 1});
    return own;
  };
  if (!drift_->record(request.collective, request.block_bytes, seconds, agree)) return;
  const std::string before = node_layout().describe();
  survey();
  const bool has_changed = node_layout().describe() != before;
  network_context_.regroupings += has_changed;
  drift_->restart(has_changed);
}

}  // namespace tutti
