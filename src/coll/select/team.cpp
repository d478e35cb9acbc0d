#include "coll/select/team.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#include "coll/select/algorithms.hpp"
#include "coll/shm/buffer_descriptor.hpp"

namespace tutti {
namespace {

/// From here on a reader's cache keeps little of a block, and a copy within the heap always wins.
constexpr std::size_t least_unraced_bytes = 4 * mib;

bool needs_heap(const Plan::Choice& choice) {
  return algorithm_table()[choice.entry].algorithm->traits.needs == Needs::heap;
}

}  // namespace

Team::Team(Engine& engine) : engine_(engine), plan_(&engine.plan({})), calls_alone_(algorithm_table().size()) {}

Team::Team(Engine& engine, std::vector<ArenaIndex> segments, std::uint64_t first_call, Conditions conditions,
           std::vector<NbcEngine::Member> control_blocks)
    : engine_(engine),
      team_state_(engine.team_state(segments, first_call, conditions)),
      plan_(&team_state_->plan),
      segments_(std::move(segments)),
      control_blocks_(std::move(control_blocks)) {}

void Team::become_subteam() {
  Situation as_subteam = situation();
  as_subteam.is_subteam = true;
  plan_ = &engine_.plan(as_subteam);
  calls_before_subteam_ = team_state_ ? team_state_->calls : calls_alone_;
}

Team::~Team() {
  if (calls_before_subteam_) (team_state_ ? team_state_->calls : calls_alone_) = std::move(*calls_before_subteam_);
  if (!team_state_) {
    engine_.add_calls(calls_alone_);
    return;
  }
  if (!control_blocks_.empty() && !nbc_engine_ && !keeps_control_block_) {
    const NbcEngine::Member& own = control_blocks_[context().channel.rank()];
    engine_.control_blocks().put_back(engine_.shared_heaps().object_at<ControlBlock>(own.node_rank, own.control_block));
  }
  const ArenaIndex own = segments_[context().channel.rank()];
  const std::uint64_t end_call = context().channel.call();
  // The next team in this segment counts on a free staging area.
  engine_.put_away(std::move(team_state_));
  engine_.segments().retire(own, std::move(segments_), end_call);
}

const std::shared_ptr<NbcEngine>& Team::nbc_engine() {
  if (!nbc_engine_ && !control_blocks_.empty()) nbc_engine_ = open_nbc_engine(control_blocks_, 0);
  return nbc_engine_;
}

std::shared_ptr<NbcEngine> Team::open_nbc_engine(std::span<const NbcEngine::Member> members, std::size_t bytes) {
  auto opened = std::make_shared<NbcEngine>(engine_.shared_heaps(), engine_.control_blocks(), context().channel.rank(),
                                            members, context().staging_copier, bytes);
  opened->may_regroup = !engine_.settings().reproducible;
  return opened;
}

void Team::reduce_words(Operator op, std::span<const std::uint64_t> own, std::span<std::uint64_t> results) {
  static const Algorithm& flag = *find_algorithm(Collective::allreduce, "flag").algorithm;
  static const Algorithm& tree = *find_algorithm(Collective::allreduce, "tree").algorithm;
  const Call call{.send = {{shifted(own.data(), 0), own.size_bytes()}},
                  .receive = {{shifted(results.data(), 0), results.size_bytes()}},
                  .reduction = Reduction::of_words(op)};
  run_aside(context(), context().wide ? tree : flag, call);
}

bool Team::pass_timed_barrier(unsigned purpose, std::chrono::nanoseconds patience) {
  Waiter::Options waiting = engine_.waiting();
  // A rank that slept would leave later than the others.
  waiting.sleeps = false;
  return timed_barrier_.pass(context().channel, purpose, Waiter(waiting), patience);
}

Result Team::run_alone(Collective collective, const Plan::Choice& choice, const Call& call) {
  ++calls_alone_[latest_entry_ = choice.entry];
  if (collective == Collective::exscan) return Result::ok;
  const Buffer from = call.send[0];
  const Buffer to = call.receive[0];
  copy(to, from, 0, std::min(from.bytes, to.bytes));
  return from.bytes <= to.bytes ? Result::ok : Result::truncated;
}

Result Team::run_from(const Plan::Choice& first, const Request& request) {
  for (const Plan::Choice* choice = &first;; choice = &choice->next_for(request.block_bytes)) {
    if (!choice->may_decline) return run_surely(*choice, request.call);
    if (choice->on_trial && (!needs_heap(*choice) || request.block_bytes < least_unraced_bytes)) {
      SingleCopyRace& race = race_for(*choice, request);
      if (race.is_on() && may_enter_trial(*choice, request)) return run_trial(race, *choice, request);
      if (race.is_on()) continue;
      const bool won = race.is_challengers_turn();
      race.count();
      if (!won) continue;
    }
    if (!is_long_enough(*choice, request.call)) continue;
    if (const Result status = attempt(*choice, request.call); status != Result::declined) return status;
  }
}

Result Team::attempt(const Plan::Choice& choice, const Call& call) {
  latest_entry_ = choice.entry;
  context().knobs = choice.knobs;
  const Result status = choice.run(context(), call);
  team_state_->calls[choice.entry] += status != Result::declined;
  return status;
}

bool Team::is_long_enough(const Plan::Choice& choice, const Call& call) {
  return choice.min_own_bytes == 0 || call.longest_block_bytes(context().channel.size()) >= choice.min_own_bytes;
}

Team::SingleCopyRace& Team::race_for(const Plan::Choice& choice, const Request& request) {
  const auto [entry, is_new] = races_.try_emplace({choice.entry, std::bit_width(request.block_bytes)});
  // Staging is slow until its pages have been touched, and its kind of stores has been chosen.
  if (is_new && needs_heap(choice))
    entry->second.wait(2 * least_unraced_bytes / std::max(request.block_bytes, 32 * kib));
  return entry->second;
}

bool Team::may_enter_trial(const Plan::Choice& choice, const Request& request) {
  Context& context = team_state_->context;
  const bool is_cma = !needs_heap(choice);
  if (is_cma && context.cma_refused) return false;
  const bool suits = is_long_enough(choice, request.call) &&
                     can_expose(context, request.call, is_cma ? Question::cma : Question::heap);
  return context.channel.wait(context.vote.ask(is_cma ? Question::cma_trial : Question::heap_trial, suits));
}

/// All ranks start and stop their clocks together, so that neither a late rank nor one that runs ahead counts. The
/// time includes what the call adds to the program's next writes to its buffers.
Result Team::run_trial(SingleCopyRace& race, const Plan::Choice& choice, const Request& request) {
  Channel& channel = context().channel;
  TreeBarrier& barrier = context().barrier;
  channel.wait(barrier.pass());
  const auto start = std::chrono::steady_clock::now();
  Result status = race.is_challengers_turn() ? attempt(choice, request.call) : Result::declined;
  if (status == Result::declined) status = run_from(choice.next_for(request.block_bytes), request);
  channel.consumed_all();
  reclaim_lines(request.call, channel.size());
  channel.wait(barrier.pass());
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  // By a rank's total bytes, the trials in which it is the root would seem the cheapest.
  const std::size_t bytes = request.call.longest_block_bytes(channel.size());
  race.costs.by_trial[race.trials_done()] = RaceCosts::of_call(seconds.count(), bytes);
  race.end_trial();
  if (race.trials_done() < single_copy_trials) return status;
  // The challenger has to win clearly on all ranks, since a trial hides that it makes ranks wait for each other.
  race.end(!channel.wait(barrier.pass(race.costs.ratio(single_copy_trials, 1) >= 0.95)));
  race.wait(calls_between_races);
  return status;
}

}  // namespace tutti
