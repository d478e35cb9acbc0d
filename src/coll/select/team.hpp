#pragma once

#include <memory>
#include <vector>

#include "base/bootstrap.hpp"
#include "coll/nbc/engine.hpp"
#include "coll/select/engine.hpp"
#include "coll/select/race.hpp"
#include "coll/shm/timed_barrier.hpp"

namespace tutti {

/// Whether a team of this size can reduce elements of this size. An element is never split, and a step may carry one
/// for each peer, with its fragment descriptor and padding.
constexpr bool takes_elements(int ranks, std::size_t bytes) {
  return bytes <= StagingArea::scratch_bytes && (bytes + line_bytes) * (ranks - 1) <= StagingArea::step_bytes;
}

/// A group of ranks on one node that runs collectives together: the engine's side of a communicator. One thread uses a
/// team at a time, and all ranks make the same calls in the same order.
class Team {
 public:
  static constexpr unsigned single_copy_trials = 6;
  static constexpr std::uint32_t calls_between_races = 1000;

  /// Collective. Null on all ranks if any has no segment left. A team of one needs no segment and no exchange.
  static std::unique_ptr<Team> form(Engine& engine, Bootstrap& group, SegmentPool::Need need = SegmentPool::Need::sure);

  /// This rank's part in a new group, which is made of the ranks that give the same colour.
  struct Part {
    int colour = 0;
    int rank = 0;
    int size = 0;  ///< of the group; 0 if this rank is in none
  };

  /// The team of a new group, formed by an exchange over this team. Collective over this team. Null on all ranks of the
  /// group unless each has a segment to spare; `form` can then still make the team.
  std::unique_ptr<Team> divide(Part part);

  /// What a rank tells the others of a group that spans nodes.
  struct PeerInfo {
    int home;  ///< a rank of the job, the same for the ranks of one node
    int job_rank;
    std::int16_t mailbox;  ///< selects the rank's range of tags; negative if it has none left
    std::int16_t domain;   ///< its NUMA domain on its node
  };

  /// The subteam: the team of those ranks of `group` that are on this node. `all` gets every rank's peer info.
  /// Collective. Null on all ranks of the group if any lacks a mailbox, or a segment that it needs.
  static std::unique_ptr<Team> form_subteam(Engine& engine, Bootstrap& group, PeerInfo own, std::vector<PeerInfo>& all);

  /// Makes this the subteam of a hierarchical team. Its calls are then steps of larger calls: none goes to the MPI, and
  /// the summary leaves them out.
  void become_subteam();

  /// A team of one.
  explicit Team(Engine& engine);
  Team(Engine& engine, std::vector<ArenaIndex> segments, std::uint64_t first_call, Conditions conditions,
       std::vector<NbcEngine::Member> control_blocks);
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

  /// Runs a call with `choice`, which must not be the MPI, or with the next ones if it declines. Throws Mismatch.
  [[gnu::always_inline]] Result run(const Plan::Choice& choice, const Request& request) {
    return run(choice, request, {request.collective, request.call});
  }

  /// `run` for a step of a larger call, which has that `fingerprint`.
  [[gnu::always_inline]] Result run(const Plan::Choice& choice, const Request& request, Fingerprint fingerprint) {
    if (!team_state_) [[unlikely]]
      return run_alone(request.collective, choice, request.call);
    context().channel.begin_call(fingerprint);
    const Result status = choice.may_decline ? run_from(choice, Request(request)) : run_surely(choice, request.call);
    context().channel.finish_call();
    return status;
  }

  /// The engine of this team's nonblocking calls, which may outlive the team. Null on all ranks or on none. Not
  /// collective.
  const std::shared_ptr<NbcEngine>& nbc_engine();

  /// A nonblocking engine for a persistent request, whose calls start in an order of their own, and which needs `bytes`
  /// of memory. Collective. Null on all ranks or on none.
  std::shared_ptr<NbcEngine> make_nbc_engine(std::size_t bytes = 0);

  /// Whether the ranks' heaps suit nonblocking engines.
  bool can_have_nbc_engines() const { return !control_blocks_.empty(); }

  /// Reduces a few words over the ranks. No setting changes the algorithm, and no summary counts the call. Collective.
  void reduce_words(Operator op, std::span<const std::uint64_t> own, std::span<std::uint64_t> results);

  /// As TimedBarrier's.
  bool pass_timed_barrier(unsigned purpose, std::chrono::nanoseconds patience);

  /// From now on the team selects by this plan, which must live for as long as the team does so.
  void follow(const Plan& plan) { plan_ = &plan; }
  Situation situation() const { return team_state_ ? team_state_->situation : Situation{}; }

  /// The index in the algorithm table of the algorithm that served the last call.
  std::uint32_t latest_entry() const { return latest_entry_; }

  /// To be called when a call for the nonblocking engine has failed on this rank alone. The other ranks then use this
  /// rank's control block, so it is never recycled.
  void keep_control_block() { keeps_control_block_ = true; }

  bool is_alone() const { return !team_state_; }
  bool is_wide() const { return team_state_ && team_state_->context.wide; }

  /// Only a team of two or more ranks has a context.
  Context& context() { return team_state_->context; }

 private:
  [[gnu::always_inline]] Result run_surely(const Plan::Choice& choice, const Call& call) {
    ++team_state_->calls[latest_entry_ = choice.entry];
    context().knobs = choice.knobs;
    // Peers with other counts may have chosen an algorithm that votes, and must not wait for this rank's vote.
    context().channel.abstain();
    return choice.run(context(), call);
  }

  std::shared_ptr<NbcEngine> open_nbc_engine(std::span<const NbcEngine::Member> members, std::size_t bytes);
  Result run_alone(Collective collective, const Plan::Choice& choice, const Call& call);
  Result run_from(const Plan::Choice& first, const Request& request);
  Result attempt(const Plan::Choice& choice, const Call& call);
  bool is_long_enough(const Plan::Choice& choice, const Call& call);
  struct SingleCopyRace : Race {
    RaceCosts costs;
  };
  SingleCopyRace& race_for(const Plan::Choice& choice, const Request& request);
  bool may_enter_trial(const Plan::Choice& choice, const Request& request);
  Result run_trial(SingleCopyRace& race, const Plan::Choice& choice, const Request& request);

  Engine& engine_;
  std::unique_ptr<TeamState> team_state_;
  const Plan* plan_;
  std::uint32_t latest_entry_ = 0;
  std::vector<std::uint64_t> calls_alone_;  ///< of a team of one
  std::optional<std::vector<std::uint64_t>> calls_before_subteam_;
  std::vector<ArenaIndex> segments_;
  std::vector<NbcEngine::Member> control_blocks_;  ///< empty unless every rank has one
  std::shared_ptr<NbcEngine> nbc_engine_;
  bool keeps_control_block_ = false;
  /// By the challenger's entry in the algorithm table, and log2 of the block's size.
  std::map<std::pair<std::uint32_t, int>, SingleCopyRace> races_;
  TimedBarrier timed_barrier_;
};

}  // namespace tutti
