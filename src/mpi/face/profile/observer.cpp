// The way of every intercepted call under `--profile`.

#include "mpi/face/check/observer.hpp"
#include "base/per_thread.hpp"
#include "mpi/face/observed/operands.hpp"
#include "mpi/face/profile/habits.hpp"
#include "mpi/face/profile/profiler.hpp"

namespace tutti::mpi {
namespace {

constinit thread_local Desk* known_desk = nullptr;

/// A thread's hold on its desk.
struct Tenancy {
  Profiler& state = *profiler;
  Desk& desk = state.take_desk();

  ~Tenancy() {
    known_desk = nullptr;
    state.leave(desk);
  }
};

[[gnu::always_inline]] inline int pass_on(const Target& target, const Words& words, const void* site) {
  return runtime != nullptr && runtime->settings.check ? check_call(target, words, site) : target(words);
}

/// Whether a collective that has ended like this was made by all ranks. One with an invalid argument need not be.
bool has_taken_place(int code) {
  int error_class = MPI_SUCCESS;
  if (code != MPI_SUCCESS) host.Error_class(code, &error_class);
  return error_class == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE || error_class == MPI_ERR_OTHER;
}

/// One call. What it needs of the arguments it reads beforehand, since another thread may free them meanwhile.
class Measurement {
 public:
  [[gnu::always_inline]] Measurement(Profiler& state, Desk& desk, const Target& target, const Words& words)
      : state_(state),
        desk_(desk),
        function_(static_cast<std::uint8_t>(target.function)),
        habit_(habits[function_]),
        rule_(rules[function_]) {
    const Operands operands(target.form, words);
    if (habit_.has_count) read_count(operands);
    if (habit_.comm_at < 0) return;
    watch_ = state.watches.find(comm_ = operands.comm(habit_.comm_at));
    if (watch_ == nullptr) return;
    ranks_ = watch_->communicator->size;
    if (habit_.kind == Habit::Kind::message) read_peers(operands);
    if (rule_.role == Rule::Role::collective && watch_->is_intra()) read_collective(operands);
    if (habit_.kind == Habit::Kind::start) add_partners(anyone);
  }

  [[gnu::always_inline]] void finish(profile::Ticks entry, profile::Ticks exit, int code) {
    const bool is_collective = habit_.kind == Habit::Kind::collective && rule_.role == Rule::Role::collective;
    // Its error handler may have freed the communicator.
    if (is_collective && code != MPI_SUCCESS) [[unlikely]]
      watch_ = has_taken_place(code) && runtime->communicators.knows(comm_) ? state_.watches.find(comm_) : nullptr;
    const Desk::Frame& frame = desk_.frame;
    const Path path = frame.path.kind != Path::Kind::unknown ? frame.path
                      : is_collective                        ? collective_path()
                                                             : other_path();
    const profile::Key key(frame.site, function_, bytes_, path.number(), ranks_);
    profile::Row& row = desk_.tally[key];
    const profile::Ticks time = std::max<profile::Ticks>(exit - entry - frame.nested, 0);
    ++row.calls;
    row.bytes += bytes_;
    row.time += time;
    if (is_collective) {
      if (ranks_ == 1) row.compared += time;
      if (watch_ != nullptr && watch_->is_intra() && watch_->communicator->refusal != Refusal::being_freed)
        state_.watches.add(*watch_, comm_, {key, entry, exit, root_}, is_meeting(), desk_.tally);
    } else if (habit_.is_blocking) {
      compare_with_partners(row, entry, entry + time);
    } else if (habit_.kind == Habit::Kind::message || habit_.kind == Habit::Kind::start) {
      row.compared += time;  // it waits for nobody
    }
  }

 private:
  // In place of a partner's rank on the node.
  static constexpr int nobody = -1;
  static constexpr int anyone = -2;

  [[gnu::always_inline]] void read_count(const Operands& operands) {
    const MPI_Count count = operands.count(1);
    if (count <= 0) return;
    const MPI_Datatype type = operands.type(2);
    MPI_Count size = 0;
    if (type != host.null_type && type != MPI_Datatype{}) host.Type_size_x(type, &size);
    bytes_ = count * std::max<MPI_Count>(size, 0);
  }

  [[gnu::always_inline]] void read_peers(const Operands& operands) {
    for (std::size_t i = 0; i < peers_.size() && habit_.peers_at[i] >= 0; ++i) {
      const int peer = operands.integer(habit_.peers_at[i]);
      peers_[i] = peer == MPI_ANY_SOURCE ? anyone : watch_->addresses.node_rank(peer);
      is_far_ |= peers_[i] < 0 && !watch_->is_on_node && peer != MPI_PROC_NULL;
      if (!habit_.is_blocking) add_partners(peers_[i]);
    }
  }

  [[gnu::always_inline]] void add_partners(int peer) {
    desk_.has_far_partners |= is_far_ || (peer == anyone && !watch_->is_on_node);
    if (peer >= 0 && !desk_.partners.empty()) desk_.partners[peer] = true;
    desk_.has_any_partner |= peer == anyone;
  }

  [[gnu::always_inline]] void read_collective(const Operands& operands) {
    check::Record record;
    desk_.exchanges.clear();
    if (!Reading(*runtime, operands, record, watch_->communicator->rank, ranks_).read(rule_, desk_.exchanges)) return;
    if (has_root(rule_.collective)) root_ = record.root;
    if (has_equal_blocks(rule_.collective)) bytes_ = record.block().bytes;
    for (const auto& [to, from] : desk_.exchanges) bytes_ = std::max<std::uint64_t>({bytes_, to.bytes, from.bytes});
  }

  /// Whether no rank can have left before all had come.
  bool is_meeting() const {
    using enum Collective;
    const Collective collective = rule_.collective;
    return collective == barrier || (bytes_ > 0 && (collective == allreduce || collective == allgather ||
                                                    collective == alltoall || collective == reduce_scatter_block));
  }

  [[gnu::always_inline]] Path collective_path() const {
    if (watch_ == nullptr || (bytes_ == 0 && has_equal_blocks(rule_.collective))) return {};
    const Communicator& communicator = *watch_->communicator;
    if (communicator.team) return {Path::Kind::on_node, static_cast<std::uint8_t>(communicator.team->latest_entry())};
    if (!communicator.league) return {};
    return {Path::Kind::between_nodes, static_cast<std::uint8_t>(way_index(communicator.league->latest_way()))};
  }

  [[gnu::always_inline]] Path other_path() const {
    if (habit_.kind != Habit::Kind::message && rule_.role != Rule::Role::neighbourhood) return {};
    if (!runtime->settings.p2p) return {Path::Kind::without_p2p};
    return {habit_.is_hosts    ? Path::Kind::never_consigned
            : habit_.sends_now ? Path::Kind::not_consigned
                               : Path::Kind::either};
  }

  /// Of the partners that were outside MPI during the call, the last to come back has held it up.
  [[gnu::always_inline]] void compare_with_partners(profile::Row& row, profile::Ticks entry, profile::Ticks exit) {
    const bool completes = habit_.kind == Habit::Kind::completion;
    if (state_.absences.empty() || (completes ? desk_.has_far_partners : is_far_)) return;
    row.compared += exit - entry;
    if (exit - entry < state_.least_wait) [[likely]]
      return;
    const bool is_open = completes ? desk_.has_any_partner : peers_[0] == anyone || peers_[1] == anyone;
    profile::Absences::Delay longest;
    int culprit = nobody;
    for (int peer = 0; peer < std::ssize(state_.absences); ++peer) {
      if (!is_open && !(completes ? desk_.partners[peer] : peer == peers_[0] || peer == peers_[1])) continue;
      const profile::Absences::Delay delay = state_.absences[peer].during(entry, exit);
      if (delay.end <= longest.end || peer == runtime->engine.roster().rank()) continue;
      longest = delay;
      culprit = peer;
    }
    if (culprit != nobody) row.blame(state_.job_ranks[culprit], longest.time);
  }

  Profiler& state_;
  Desk& desk_;
  std::uint8_t function_;
  const Habit& habit_;
  const Rule& rule_;
  MPI_Comm comm_{};
  Watch* watch_ = nullptr;
  int ranks_ = 0;
  int root_ = -1;
  std::uint64_t bytes_ = 0;
  std::array<int, 2> peers_ = {nobody, nobody};
  bool is_far_ = false;  ///< a peer may be on another node
};

/// Marks a thread as being in a call, which may be nested in another.
class Nesting {
 public:
  [[gnu::always_inline]] Nesting(Desk& desk, const Target& target, const void* site) : desk_(desk), outer_(desk.frame) {
    const bool is_same_call = outer_.lends_site && outer_.function == target.function && !is_fortran(target.form);
    desk.frame = {.site = is_same_call ? outer_.site : reinterpret_cast<Word>(site),
                  .function = target.function,
                  .lends_site = is_fortran(target.form),
                  .is_timed = is_readable(target) && !(is_same_call && outer_.is_timed)};
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  [[gnu::always_inline]] ~Nesting() {
    outer_.nested += desk_.frame.nested;
    desk_.frame = outer_;
  }

  bool is_within_timed_call() const { return outer_.is_timed; }

 private:
  Desk& desk_;
  Desk::Frame outer_;
};

}  // namespace

Desk& own_desk() {
  if (known_desk == nullptr) [[unlikely]]
    known_desk = &per_thread<Tenancy>().desk;
  return *known_desk;
}

void note_refusal(Refusal reason) {
  own_desk().frame.path = {reason == Refusal::none ? Path::Kind::board : Path::Kind::refused,
                           static_cast<std::uint8_t>(reason)};
}

void note_consignment() { own_desk().frame.path = {Path::Kind::courier}; }

int profile_call(const Target& target, const Words& words, const void* site) {
  if (profiler == nullptr || target.function == Function::Finalize) [[unlikely]]
    return check_call(target, words, site);
  Profiler& state = *profiler;
  Desk& desk = own_desk();
  Nesting nesting(desk, target, site);
  if (!desk.frame.is_timed) [[unlikely]]
    return pass_on(target, words, site);

  std::optional<Measurement> measurement;
  // A failure here must not fail the call.
  try {
    measurement.emplace(state, desk, target, words);
  } catch (const std::exception&) {
    return pass_on(target, words, site);
  }
  const profile::Ticks entry = profile::ticks();
  if (entry - desk.last_exit > state.least_absence && desk.absences != nullptr && !nesting.is_within_timed_call())
    desk.absences->add(desk.last_exit, entry);
  const int code = code_of(target, words, [&](const Words& passed) { return pass_on(target, passed, site); });
  const profile::Ticks exit = desk.last_exit = profile::ticks();
  if (profiler != nullptr) [[likely]]
    measurement->finish(entry, exit, code);
  desk.frame.nested = exit - entry;
  return code;
}

}  // namespace tutti::mpi
