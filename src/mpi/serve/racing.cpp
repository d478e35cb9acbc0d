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

/// For a collective that no rank leaves before all have come. Its exchanges are blocking too, so they keep its place in
/// the communicator's order even if a program starts its nonblocking collectives in another, which MPICH tolerates.
class BlockingTrialSync final : public TrialSync {
 public:
  static bool suits(Collective collective) {
    return collective == Collective::barrier || (has_equal_blocks(collective) && !MpiRaces::lets_run_ahead(collective));
  }

  explicit BlockingTrialSync(CommHandle comm) : comm_(comm) {}

  Start start(unsigned /*race*/, bool /*waits*/) override {
    require(native.Barrier(comm_), "an exchange for a race");
    return Start::together;
  }

  void maximize(std::span<std::int64_t> values, bool /*waits*/) override {
    require(native.Allreduce(abi.in_place, values.data(), narrow<int>(values.size()), abi.int64_type,
                             abi.op(Operator::max), comm_),
            "an exchange for a race");
  }

 private:
  CommHandle comm_;
};

class ClusterTrialSync final : public TrialSync {
 public:
  explicit ClusterTrialSync(const DecodedCall& call)
      : comm_(call.comm), synchronizes_(call.block_bytes > most_buffered_bytes) {}

  Start start(unsigned /*race*/, bool waits) override {
    const auto deadline = std::chrono::steady_clock::now() + trial_patience;
    const auto gives_up = [&] { return !waits || (!synchronizes_ && std::chrono::steady_clock::now() > deadline); };
    return exchange({}, gives_up) ? Start::together : Start::alone;
  }

  void maximize(std::span<std::int64_t> values, bool waits) override {
    exchange(values, [&] { return !waits; });
  }

 private:
  /// No MPI buffers longer blocks, and a slow link keeps the ranks apart for longer than the patience.
  static constexpr std::size_t most_buffered_bytes = 256 * kib;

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

/// MPICH 4.0 crashes in a long reduce that is in place at a root other than 0, which only that root knows of. It also
/// aborts in some Alltoallv and Alltoallw in place. MPIs choose and segment an Allgatherv's algorithm by each rank's
/// own datatypes, and Open MPI 4.1 hangs where those differ. So does Intel MPI in an Alltoallv.
bool mpi_may_fail_in(Collective collective) {
  if (collective == Collective::allgatherv) return true;
  static const std::string name = mpi_name(library_version().c_str());
  if (name.starts_with("intel")) return collective == Collective::alltoallv;
  return (collective == Collective::reduce || collective == Collective::alltoallv ||
          collective == Collective::alltoallw) &&
         (name.starts_with("mpich-3") || name.starts_with("mpich-4"));
}

MpiRaces::Turn take_turn(DecodedCall& call, MpiRaces& races, Race& race, bool is_tuned) {
  if (!race.is_on()) return race.count(), MpiRaces::Turn{race.is_won()};
  if (is_tuned || is_forced(call) || mpi_may_fail_in(call.signature.collective))
    return race.wait(UINT32_MAX), MpiRaces::Turn{race.is_won()};

  Team* team = call.communicator->team.get();
  const std::size_t number = races.number_of(call.signature.collective, call.block_bytes);
  const auto take = [&](TrialSync&& sync) { return races.take_turn(number, sync); };
  const MpiRaces::Turn turn = team != nullptr                                       ? take(NodeTrialSync(*team))
                              : BlockingTrialSync::suits(call.signature.collective) ? take(BlockingTrialSync(call.comm))
                                                                                    : take(ClusterTrialSync(call));
  if (turn.speed_up && call.rank == 0) record_race(number, team == nullptr, turn.is_mpis, *turn.speed_up);
  return turn;
}

Result run_turn(DecodedCall& call, const MpiRaces::Turn& turn, Refusal reason, Sides sides) {
  if (turn.cost == nullptr) return turn.is_mpis ? sides.on_mpi(reason) : sides.on_tutti();

  const std::size_t bytes = has_equal_blocks(call.signature.collective)
                                ? call.block_bytes
                                : call.data.send.total_bytes(call.size) + call.data.receive.total_bytes(call.size);
  const auto start = std::chrono::steady_clock::now();
  const Result result = turn.is_mpis ? sides.on_mpi(Refusal::trial) : sides.on_tutti();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  // An error handler may have freed the communicator.
  if (result == Result::ok) *turn.cost = RaceCosts::of_call(time.count(), bytes);
  return result;
}

/// A tuning has timed only host memory, and so counts for nothing here.
Result challenge_mpi(DecodedCall& call, MpiRaces* races, Sides sides) {
  if (is_forced(call)) return sides.on_tutti();
  Race* race = race_of(call, races);
  return run_turn(call, race != nullptr ? take_turn(call, *races, *race, false) : MpiRaces::Turn{true},
                  Refusal::gpu_aware, sides);
}

}  // namespace

bool is_forced(const DecodedCall& call) {
  const Collective collective = call.signature.collective;
  return runtime->settings.algorithm_for(collective) != "auto" ||
         (runtime->settings.reproducible && is_reduction(collective));
}

void await_trial_exchanges(CommHandle comm) {
  if (runtime->cluster && runtime->progress.has_polled_orphans())
    runtime->progress.await_orphans(key_of_exchanges(comm));
}

Result serve_in_race(DecodedCall& call, const Decision& decision, Sides sides) {
  MpiRaces* races = call.communicator->races.get();
  if (call.turn) return *call.turn == Refusal::none ? sides.on_tutti() : sides.on_mpi(*call.turn);
  if (call.communicator->starts_on_mpi) return challenge_mpi(call, races, sides);
  if (decision.race == nullptr) return sides.on_tutti();
  const bool is_tuned = decision.choice != nullptr && decision.choice->is_tuned;
  return run_turn(call, take_turn(call, *races, *decision.race, is_tuned), Refusal::lost_race, sides);
}

Result serve_in_device_race(DecodedCall& call, Sides sides) {
  Communicator& communicator = *call.communicator;
  if (communicator.races && !communicator.device_races)
    communicator.device_races = std::make_unique<MpiRaces>(false, true);
  return challenge_mpi(call, communicator.device_races.get(), sides);
}

}  // namespace tutti::mpi
