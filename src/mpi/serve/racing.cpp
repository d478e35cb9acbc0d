#include "mpi/serve/racing.hpp"

#include "mpi/runtime/race_results.hpp"
#include "native/request.hpp"

namespace tutti::mpi {
namespace {

/// How long a rank waits for the others before a trial.
constexpr std::chrono::milliseconds trial_patience{100};

class NodeTrialSync final : public TrialSync {
 public:
  explicit NodeTrialSync(Team& team) : team_(team) {}

  Start start(unsigned race, bool /*waits*/) override {
    static_assert(MpiRaces::count <= TimedBarrier::most_purposes);
    return team_.pass_timed_barrier(race, trial_patience) ? Start::together : Start::cancelled;
  }

  void maximize(std::span<std::int64_t> values, bool /*waits*/) override {
    const std::span words(reinterpret_cast<std::uint64_t*>(values.data()), values.size());
    team_.reduce_words(Operator::max, words, words);
  }

 private:
  Team& team_;
};

/// Tells a communicator's trial exchanges from the program's orphans on it.
std::uintptr_t key_of_exchanges(CommHandle comm) { return ~comm.word; }

/// A nonblocking collective of the MPI's that a rank need not wait for.
class TrialExchange final : public progress::Operation {
 public:
  /// A barrier if there are no values, and else their maximum.
  TrialExchange(CommHandle comm, std::span<const std::int64_t> own) : values(own.begin(), own.end()) {
    require(values.empty() ? native.Ibarrier(comm, &request_)
                           : native.Iallreduce(abi.in_place, values.data(), narrow<int>(values.size()), abi.int64_type,
                                               abi.op(Operator::max), comm, &request_),
            "an exchange for a race");
    activate();
  }

  /// A collective's request cannot be freed. All ranks have started it by now.
  void abandon() override { native.Wait(&request_, no_status()); }
  bool may_receive() const override { return false; }

  std::vector<std::int64_t> values;

 private:
  void begin() override {}
  bool advance() override {
    int is_done = 0;
    return native.Test(&request_, &is_done, no_status()) != success || is_done != 0;
  }

  RequestHandle request_{};
};

class ClusterTrialSync final : public TrialSync {
 public:
  explicit ClusterTrialSync(const DecodedCall& call) : comm_(call.comm) {
    const Collective collective = call.signature.collective;
    // No MPI buffers long blocks, and a slow link keeps the ranks apart for longer than the patience.
    constexpr std::size_t most_buffered_bytes = 256 * kib;
    synchronizes_ = collective == Collective::barrier || call.block_bytes > most_buffered_bytes ||
                    (has_equal_blocks(collective) && !MpiRaces::lets_run_ahead(collective));
  }

  Start start(unsigned /*race*/, bool waits) override {
    const auto deadline = std::chrono::steady_clock::now() + trial_patience;
    const auto gives_up = [&] { return !waits || (!synchronizes_ && std::chrono::steady_clock::now() > deadline); };
    return exchange({}, gives_up) ? Start::together : Start::alone;
  }

  void maximize(std::span<std::int64_t> values, bool waits) override {
    exchange(values, [&] { return !waits; });
  }

 private:
  /// False if it has been left pending.
  bool exchange(std::span<std::int64_t> values, FunctionRef<bool()> gives_up) const {
    progress::Owned<TrialExchange> operation(new TrialExchange(comm_, values));
    bool has_ended = false;
    runtime->progress.wait_until(false, [&] { return (has_ended = operation->test()) || gives_up(); });
    if (has_ended) std::ranges::copy(operation->values, values.begin());
    const progress::Progress::Lock lock(runtime->progress);
    runtime->progress.assign(*operation, key_of_exchanges(comm_));
    runtime->progress.release(std::move(operation));
    return has_ended;
  }

  CommHandle comm_;
  bool synchronizes_;
};

/// MPICH 4.0 crashes in a long reduce that is in place at a root other than 0, which only that root knows of.
bool mpi_may_crash_in(Collective collective) {
  static const std::string name = mpi_name(library_version().c_str());
  return collective == Collective::reduce && (name.starts_with("mpich-3") || name.starts_with("mpich-4"));
}

/// Whether the user has fixed the call's path or its bits, or the MPI cannot be trusted with it.
bool is_fixed(const DecodedCall& call, const Decision& decision) {
  const Collective collective = call.signature.collective;
  if (runtime->settings.algorithm_for(collective) != "auto" || mpi_may_crash_in(collective)) return true;
  if (runtime->settings.reproducible && is_reduction(collective)) return true;
  return decision.choice != nullptr && decision.choice->is_tuned;
}

MpiRaces::Turn take_turn(DecodedCall& call, const Decision& decision) {
  Race& race = *decision.race;
  if (!race.is_on()) return race.count(), MpiRaces::Turn{race.is_won()};
  if (is_fixed(call, decision)) return race.wait(UINT32_MAX), MpiRaces::Turn{};

  Communicator& communicator = *call.communicator;
  const std::size_t number = communicator.races->number_of(call.signature.collective, call.block_bytes);
  const auto take = [&](TrialSync&& sync) { return communicator.races->take_turn(number, sync); };
  const MpiRaces::Turn turn =
      communicator.team ? take(NodeTrialSync(*communicator.team)) : take(ClusterTrialSync(call));
  if (turn.speed_up && call.rank == 0) record_race(number, !communicator.team, turn.is_mpis, *turn.speed_up);
  return turn;
}

}  // namespace

void await_trial_exchanges(CommHandle comm) {
  if (runtime->cluster && runtime->progress.has_polled_orphans())
    runtime->progress.await_orphans(key_of_exchanges(comm));
}

Result serve_in_race(DecodedCall& call, const Decision& decision, FunctionRef<Result()> on_tutti,
                     FunctionRef<Result(Refusal)> on_mpi) {
  const MpiRaces::Turn turn = take_turn(call, decision);
  if (turn.cost == nullptr) return turn.is_mpis ? on_mpi(Refusal::lost_race) : on_tutti();

  const std::size_t bytes = has_equal_blocks(call.signature.collective)
                                ? call.block_bytes
                                : call.data.send.total_bytes(call.size) + call.data.receive.total_bytes(call.size);
  const auto start = std::chrono::steady_clock::now();
  const Result result = turn.is_mpis ? on_mpi(Refusal::trial) : on_tutti();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  // An error handler may have freed the communicator.
  if (result == Result::ok) *turn.cost = RaceCosts::of_call(time.count(), bytes);
  return result;
}

}  // namespace tutti::mpi
