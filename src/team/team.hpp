#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/bootstrap.hpp"
#include "team/contest.hpp"
#include "team/engine.hpp"

namespace tutti {

/// Whether a team of this size can reduce elements of this size. An element is never split, and a step may carry one
/// for each peer, with its label and padding.
constexpr bool takes_elements(int ranks, std::size_t bytes) {
  return bytes <= Ring::scratch_bytes && (bytes + line_bytes) * (ranks - 1) <= Ring::step_bytes;
}

/// A group of ranks on one node that runs collectives together: the engine's side of a communicator. One thread uses a
/// team at a time, and all ranks make the same calls in the same order.
class Team {
 public:
  /// Collective. Null on all ranks if one has no ring left. A team of one needs no ring and no exchange.
  static std::unique_ptr<Team> form(Engine& engine, Bootstrap& group);

  Team(Engine& engine, int rank, std::vector<Ring*> rings, std::uint64_t first_call);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// `block_bytes` is the size of one rank's block where that is equal on all ranks, and else 0.
  const Plan::Choice& choose(Collective collective, std::size_t block_bytes) const {
    return plan_->choose(collective, block_bytes);
  }

  struct Request {
    Collective collective;
    std::size_t block_bytes;
    const Call& call;
  };

  /// Runs a call with a choice that is not the host's, or with those after it if it declines.
  [[gnu::always_inline]] Status run(const Plan::Choice& choice, const Request& request) {
    if (!context_) [[unlikely]]
      return run_alone(request.collective, choice, request.call);
    const Status status = choice.may_decline ? run_from(choice, Request(request)) : run_surely(choice, request.call);
    context_->channel.finish_call();
    return status;
  }

  /// For driving an algorithm as a Task. Only a team of two or more has one.
  Context& context() { return *context_; }

 private:
  [[gnu::always_inline]] Status run_surely(const Plan::Choice& choice, const Call& call) {
    ++calls_[choice.entry];
    context_->channel.abstain();
    return choice.run(*context_, call);
  }

  Status run_alone(Collective collective, const Plan::Choice& choice, const Call& call);
  Status run_from(const Plan::Choice& first, const Request& request);
  Status attempt(const Plan::Choice& choice, const Call& call);
  bool is_long_enough(const Plan::Choice& choice, const Call& call) const;
  Contest& contest_for(const Request& request);
  bool may_enter_trial(const Plan::Choice& choice, const Request& request);
  Status run_trial(Contest& contest, const Plan::Choice& choice, const Request& request);

  Engine& engine_;
  const Plan* plan_ = nullptr;
  std::vector<std::uint64_t> calls_;
  std::vector<Ring*> rings_;
  std::optional<Context> context_;
  /// By collective, and by the power of two in the block's size.
  std::vector<std::array<Contest, 12>> contests_;
};

}  // namespace tutti
