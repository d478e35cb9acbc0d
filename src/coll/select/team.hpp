#pragma once

#include <memory>
#include <vector>

#include "base/bootstrap.hpp"
#include "coll/nbc/engine.hpp"
#include "coll/select/race.hpp"
#include "coll/select/engine.hpp"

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

  /// This rank's part in a new group, which is made of the ranks that give the same colour.
  struct Part {
    int colour = 0;
    int rank = 0;
    int size = 0;  ///< of the group; 0 if this rank is in none
  };

  /// The team of a new group, formed over this one's rings. Collective over this team. It is null on all ranks of the
  /// group unless each has a ring to spare, and then `form` can still make it.
  std::unique_ptr<Team> divide(Part part);

  /// What a rank tells the others of a group that spans nodes.
  struct Badge {
    int home;  ///< the same for the ranks of one node
    int job_rank;
    int mailbox;  ///< negative if it has none left
  };

  /// The team of the ranks of `group` that are on this node, as a stage; `all` gets everyone's badge. Collective. Null
  /// on all ranks of the group if one lacks a mailbox, or a ring that it needs.
  static std::unique_ptr<Team> form_stage(Engine& engine, Bootstrap& group, Badge own, std::vector<Badge>& all);

  /// From now on its calls are steps of larger ones: none goes to the host, and the summary leaves them out.
  void become_stage();

  /// A team of one.
  explicit Team(Engine& engine);
  Team(Engine& engine, std::vector<Ring*> rings, std::uint64_t first_call, Conditions conditions,
       std::vector<Board::Member> anchors);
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

  /// Runs a call with a choice that is not the host's, or with those after it if it declines. Throws Mismatch.
  [[gnu::always_inline]] Status run(const Plan::Choice& choice, const Request& request) {
    return run(choice, request, {request.collective, request.call});
  }

  /// The same as a step of a larger call.
  [[gnu::always_inline]] Status run(const Plan::Choice& choice, const Request& request, Fingerprint fingerprint) {
    if (!outfit_) [[unlikely]]
      return run_alone(request.collective, choice, request.call);
    context().channel.begin_call(fingerprint);
    const Status status = choice.may_decline ? run_from(choice, Request(request)) : run_surely(choice, request.call);
    context().channel.finish_call();
    return status;
  }

  /// The board of this team's nonblocking calls, which may outlive it. Null on all ranks or on none. It involves no
  /// other rank.
  const std::shared_ptr<Board>& board();

  /// A board for a persistent request, whose calls start in an order of their own, and which needs this much memory.
  /// Collective. Null on all ranks or on none.
  std::shared_ptr<Board> make_board(std::size_t bytes = 0);

  /// Whether its ranks' heaps suit boards.
  bool can_have_boards() const { return !anchors_.empty(); }

  /// Adds up a few words over the ranks, in a way that no setting changes and no summary counts. Collective.
  void add_up(std::span<const std::uint64_t> own, std::span<std::uint64_t> sums);

  /// Whether a call runs in one step of notes, which `Channel::stamp` guards.
  bool runs_on_flags(Collective collective, std::size_t block_bytes) const {
    return choose(collective, block_bytes).is_flag;
  }

  /// From now on it selects by this plan, which must outlive that.
  void follow(const Plan& plan) { plan_ = &plan; }
  Situation situation() const { return outfit_ ? outfit_->situation : Situation{}; }

  /// The index in the algorithm table of what has served the last call.
  std::uint32_t latest_entry() const { return latest_entry_; }

  /// Comes before anything in which a call for the board can fail on this rank alone. The others then use its anchor,
  /// which is therefore never recycled, unless the stake is withdrawn because all ranks decline the call.
  void stake_anchor() { ++anchor_stakes_; }
  void withdraw_stake() { --anchor_stakes_; }

  bool is_alone() const { return !outfit_; }

  /// Only a team of two or more has one.
  Context& context() { return outfit_->context; }

 private:
  [[gnu::always_inline]] Status run_surely(const Plan::Choice& choice, const Call& call) {
    ++outfit_->calls[latest_entry_ = choice.entry];
    context().knobs = choice.knobs;
    context().channel.abstain();
    return choice.run(context(), call);
  }

  Status run_alone(Collective collective, const Plan::Choice& choice, const Call& call);
  Status run_from(const Plan::Choice& first, const Request& request);
  Status attempt(const Plan::Choice& choice, const Call& call);
  bool is_long_enough(const Plan::Choice& choice, const Call& call);
  Contest& contest_for(const Request& request);
  bool may_enter_trial(const Plan::Choice& choice, const Request& request);
  Status run_trial(Contest& contest, const Plan::Choice& choice, const Request& request);

  Engine& engine_;
  std::unique_ptr<Outfit> outfit_;
  const Plan* plan_;
  std::uint32_t latest_entry_ = 0;
  std::vector<std::uint64_t> calls_alone_;  ///< of a team of one
  std::optional<std::vector<std::uint64_t>> calls_before_stage_;
  std::vector<Ring*> rings_;
  std::vector<Board::Member> anchors_;  ///< empty unless every rank has one
  std::shared_ptr<Board> board_;
  std::uint64_t anchor_stakes_ = 0;
  /// By collective, and by the power of two in the block's size. Empty until one is needed.
  std::vector<std::array<Contest, 12>> contests_;
};

}  // namespace tutti
