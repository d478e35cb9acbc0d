#include "coll/select/team.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#include "coll/shm/buffer_descriptor.hpp"
#include "coll/select/algorithms.hpp"

namespace tutti {

Team::Team(Engine& engine) : engine_(engine), plan_(&engine.plan({})), calls_alone_(algorithm_table().size()) {}

Team::Team(Engine& engine, std::vector<Ring*> rings, std::uint64_t first_call, Conditions conditions,
           std::vector<Board::Member> anchors)
    : engine_(engine),
      outfit_(engine.outfit(rings, first_call, conditions)),
      plan_(&outfit_->plan),
      rings_(std::move(rings)),
      anchors_(std::move(anchors)) {}

void Team::become_stage() {
  Situation as_stage = situation();
  as_stage.is_stage = true;
  plan_ = &engine_.plan(as_stage);
  calls_before_stage_ = outfit_ ? outfit_->calls : calls_alone_;
}

Team::~Team() {
  if (calls_before_stage_) (outfit_ ? outfit_->calls : calls_alone_) = std::move(*calls_before_stage_);
  if (!outfit_) {
    engine_.add_calls(calls_alone_);
    return;
  }
  if (!anchors_.empty() && !board_ && anchor_stakes_ == 0) {
    const Board::Member& own = anchors_[context().channel.rank()];
    engine_.anchors().put_back(engine_.commons().object_at<Anchor>(own.node_rank, own.anchor));
  }
  engine_.rings().retire(&context().channel.own_ring(), std::move(rings_), context().channel.call());
  engine_.put_away(std::move(outfit_));
}

const std::shared_ptr<Board>& Team::board() {
  if (!board_ && !anchors_.empty())
    board_ = std::make_shared<Board>(engine_.commons(), engine_.anchors(), context().channel.rank(), anchors_,
                                     context().stage_copier);
  return board_;
}

void Team::add_up(std::span<const std::uint64_t> own, std::span<std::uint64_t> sums) {
  static const Algorithm& flag = *find_algorithm(Collective::allreduce, "flag").algorithm;
  static const Algorithm& tree = *find_algorithm(Collective::allreduce, "tree").algorithm;
  static const ReduceKernel sum = find_reduce_kernel(Operator::sum, Element::u64, Simd::baseline);
  const Call call{.send = {{shifted(own.data(), 0), own.size_bytes()}},
                  .receive = {{shifted(sums.data(), 0), sums.size_bytes()}},
                  .reduction = {.kernel = sum, .element_bytes = sizeof(std::uint64_t), .order = Order::any}};
  run_aside(context(), context().wide ? tree : flag, call);
}

Status Team::run_alone(Collective collective, const Plan::Choice& choice, const Call& call) {
  ++calls_alone_[latest_entry_ = choice.entry];
  if (collective == Collective::exscan) return Status::ok;
  const Buffer from = call.send[0];
  const Buffer to = call.receive[0];
  copy(to, from, 0, std::min(from.bytes, to.bytes));
  return from.bytes <= to.bytes ? Status::ok : Status::truncated;
}

Status Team::run_from(const Plan::Choice& first, const Request& request) {
  for (const Plan::Choice* choice = &first;; choice = &choice->next_for(request.block_bytes)) {
    if (!choice->may_decline) return run_surely(*choice, request.call);
    if (choice->on_trial) {
      Contest& contest = contest_for(request);
      if (contest.is_on() && may_enter_trial(*choice, request)) return run_trial(contest, *choice, request);
      if (contest.is_on()) continue;
      const bool won = contest.is_challengers_turn();
      contest.count();
      if (!won) continue;
    }
    if (!is_long_enough(*choice, request.call)) continue;
    if (const Status status = attempt(*choice, request.call); status != Status::declined) return status;
  }
}

Status Team::attempt(const Plan::Choice& choice, const Call& call) {
  latest_entry_ = choice.entry;
  context().knobs = choice.knobs;
  const Status status = choice.run(context(), call);
  outfit_->calls[choice.entry] += status != Status::declined;
  return status;
}

bool Team::is_long_enough(const Plan::Choice& choice, const Call& call) {
  const int ranks = context().channel.size();
  return choice.min_own_bytes == 0 ||
         std::max(call.send.longest_bytes(ranks), call.receive.longest_bytes(ranks)) >= choice.min_own_bytes;
}

Contest& Team::contest_for(const Request& request) {
  contests_.resize(collective_count);
  auto& by_size = contests_[index_of(request.collective)];
  return by_size[std::min<std::size_t>(std::bit_width(request.block_bytes / (32 * kib)), by_size.size() - 1)];
}

bool Team::may_enter_trial(const Plan::Choice& choice, const Request& request) {
  Context& context = outfit_->context;
  if (context.cma_refused) return false;
  const bool suits = is_long_enough(choice, request.call) && is_all_runs(request.call, context.channel.size());
  return context.channel.wait(context.roll_call.ask(Question::trial, suits));
}

/// All ranks start and stop their clocks together, so that neither a late rank nor one that runs ahead counts.
Status Team::run_trial(Contest& contest, const Plan::Choice& choice, const Request& request) {
  Channel& channel = context().channel;
  Gate& gate = context().gate;
  channel.wait(gate.pass());
  const auto start = std::chrono::steady_clock::now();
  Status status = contest.is_challengers_turn() ? attempt(choice, request.call) : Status::declined;
  if (status == Status::declined) status = run_from(choice.next_for(request.block_bytes), request);
  channel.consumed_all();
  channel.wait(gate.pass());
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  const std::size_t bytes =
      request.call.send.total_bytes(channel.size()) + request.call.receive.total_bytes(channel.size());
  contest.record(seconds.count() / static_cast<double>(bytes));
  contest.end_trial(!channel.wait(gate.pass(!contest.looks_won())));
  return status;
}

}  // namespace tutti
