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
  const int error_class = class_of(code);
  return error_class == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE || error_class == MPI_ERR_OTHER;
}

std::uint64_t longest_block_bytes(const Operands& operands, const Rule& rule, const Communicator& communicator,
                                  Desk& desk) {
  check::Record record;
  desk.exchanges.clear();
  Reading(*runtime, operands, record, communicator.rank, communicator.size).read(rule, desk.exchanges);
  std::uint64_t bytes = 0;
  for (const auto& [to, from] : desk.exchanges) bytes = std::max({bytes, to.bytes, from.bytes});
  return bytes;
}

/// One call. What it needs of the arguments it reads beforehand, since another thread may free them meanwhile.
template <Habit::Kind kind>
class Measurement {
 public:
  Measurement(Profiler& state, Desk& desk, Function function)
      : state_(state),
        desk_(desk),
        function_(static_cast<std::uint8_t>(function)),
        habit_(habits[function_]),
        rule_(rules[function_]) {}

  [[gnu::always_inline]] void read(const Operands& operands) {
    if (kind == Habit::Kind::completion) return;
    if (habit_.has_count) read_count(operands, 1);
    if (habit_.comm_at < 0) return;
    watch_ = state_.watches.find(comm_ = operands.comm(habit_.comm_at));
    if (watch_ == nullptr) return;
    ranks_ = watch_->size;
    if (kind == Habit::Kind::message) return read_peers(operands);
    if (rule_.role == Rule::Role::collective && watch_->is_intra) read_collective(operands);
    if (kind == Habit::Kind::start) add_partners(anyone);
  }

  [[gnu::always_inline]] void finish(profile::Ticks entry, profile::Ticks exit, int code) {
    const bool is_collective = kind == Habit::Kind::collective && rule_.role == Rule::Role::collective;
    // Its error handler may have freed the communicator.
    if (is_collective && code != MPI_SUCCESS) [[unlikely]]
      watch_ = has_taken_place(code) && runtime->communicators.knows(comm_) ? state_.watches.find(comm_) : nullptr;
    const Desk::Frame& frame = desk_.frame;
    const std::uint16_t path =
        frame.path != 0 ? frame.path : (is_collective ? collective_path() : other_path()).number();
    const profile::Key key(frame.site, function_, bytes_, path, ranks_);
    profile::Row& row = desk_.tally[key];
    const profile::Ticks time = std::max<profile::Ticks>(exit - entry - frame.nested, 0);
    ++row.calls;
    row.bytes += bytes_;
    row.time += time;
    if (is_collective) {
      // A rank can finish an empty call alone, so others need not have made it.
      if (ranks_ == 1 || is_empty()) {
        row.compared += time;
      } else if (watch_ != nullptr && watch_->is_intra && watch_->communicator->refusal != Refusal::being_freed) {
        state_.watches.add(*watch_, comm_, {key, entry, exit, root_}, is_barrier(), desk_.tally);
      }
    } else if (habit_.is_blocking) {
      compare_with_partners(row, entry, entry + time);
    } else if (kind == Habit::Kind::message || kind == Habit::Kind::start) {
      row.compared += time;  // it waits for nobody
    }
  }

 private:
  // In place of a partner's rank on the node.
  static constexpr int nobody = -1;
  static constexpr int anyone = -2;

  /// The type follows the count.
  [[gnu::always_inline]] void read_count(const Operands& operands, int position) {
    const MPI_Count count = operands.count(position);
    const Datatype* type = count > 0 ? runtime->datatypes.find(operands.type(position + 1)) : nullptr;
    if (type != nullptr) bytes_ = count * type->bytes;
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
    const Collective collective = rule_.collective;
    if (has_root(collective)) root_ = operands.integer(rule_.comm_at - 1);
    if (!has_equal_blocks(collective)) {
      if (collective != Collective::barrier)
        bytes_ = longest_block_bytes(operands, rule_, *watch_->communicator, desk_);
      return;
    }
    const bool is_root = root_ == watch_->rank;
    // Of the two sides, this one is never in place.
    const bool is_received = collective == Collective::allgather || collective == Collective::alltoall ||
                             (collective == Collective::gather && is_root) ||
                             (collective == Collective::scatter && !is_root);
    read_count(operands, is_reduction(collective) ? 2 : is_received ? 4 : 1);
  }

  bool is_empty() const { return bytes_ == 0 && has_equal_blocks(rule_.collective); }

  /// Whether no rank can have left before all had come.
  bool is_barrier() const {
    using enum Collective;
    const Collective collective = rule_.collective;
    return collective == barrier || collective == allreduce || collective == allgather || collective == alltoall ||
           collective == reduce_scatter_block;
  }

  [[gnu::always_inline]] Path collective_path() const {
    if (watch_ == nullptr || is_empty()) return {};
    const Communicator& communicator = *watch_->communicator;
    if (communicator.team) return {Path::Kind::on_node, static_cast<std::uint8_t>(communicator.team->latest_entry())};
    if (!communicator.hier_team) return {};
    return {Path::Kind::between_nodes,
            static_cast<std::uint8_t>(hier_algorithm_index(communicator.hier_team->latest_algorithm()))};
  }

  [[gnu::always_inline]] Path other_path() const {
    if (kind != Habit::Kind::message && (kind != Habit::Kind::collective || rule_.role != Rule::Role::neighbourhood))
      return {};
    if (!runtime->settings.p2p) return {Path::Kind::without_p2p};
    return {habit_.is_hosts    ? Path::Kind::never_consigned
            : habit_.sends_now ? Path::Kind::not_consigned
                               : Path::Kind::either};
  }

  /// Of the partners that were outside MPI during the call, the one that was away longest has held it up.
  [[gnu::always_inline]] void compare_with_partners(profile::Row& row, profile::Ticks entry, profile::Ticks exit) {
    const bool completes = kind == Habit::Kind::completion;
    if (state_.absences.empty() || (completes ? desk_.has_far_partners : is_far_)) return;
    row.compared += exit - entry;
    if (exit - entry < state_.least_wait) [[likely]]
      return;
    const bool is_open = completes ? desk_.has_any_partner : peers_[0] == anyone || peers_[1] == anyone;
    profile::Ticks longest = 0;
    int culprit = nobody;
    for (int peer = 0; peer < std::ssize(state_.absences); ++peer) {
      if (!is_open && !(completes ? desk_.partners[peer] : peer == peers_[0] || peer == peers_[1])) continue;
      const profile::Ticks delay = state_.absences[peer].during(entry, exit);
      if (delay <= longest || peer == runtime->engine.node_map().rank()) continue;
      longest = delay;
      culprit = peer;
    }
    if (culprit != nobody) row.blame(state_.job_ranks[culprit], longest);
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

/// Times a call for which the desk has a frame.
template <Habit::Kind kind>
[[gnu::always_inline]] inline int time_call(Desk& desk, const Target& target, const Words& words, const void* site,
                                            bool is_outermost) {
  Profiler& state = *profiler;
  Measurement<kind> measurement(state, desk, target.function);
  try {
    measurement.read({target.form, words});
  } catch (const Watches::InvalidHandle&) {
    return return_code(target, words, MPI_ERR_COMM);
  } catch (const std::exception&) {
    // A failure here must not fail the call.
    return pass_on(target, words, site);
  }
  const profile::Ticks entry = profile::ticks();
  if (entry - desk.last_exit > state.least_absence && desk.absences != nullptr && is_outermost)
    desk.absences->add(desk.last_exit, entry);
  const int code = code_of(target, words, [&](const Words& passed) { return pass_on(target, passed, site); });
  const profile::Ticks exit = desk.last_exit = profile::ticks();
  if (profiler != nullptr) [[likely]]
    measurement.finish(entry, exit, code);
  desk.frame.nested = exit - entry;
  return code;
}

[[gnu::always_inline]] inline int time_by_kind(Desk& desk, const Target& target, const Words& words, const void* site,
                                               bool is_outermost) {
  using enum Habit::Kind;
  switch (habits[static_cast<std::size_t>(target.function)].kind) {
    case collective:
      return time_call<collective>(desk, target, words, site, is_outermost);
    case start:
      return time_call<start>(desk, target, words, site, is_outermost);
    case message:
      return time_call<message>(desk, target, words, site, is_outermost);
    default:
      return time_call<completion>(desk, target, words, site, is_outermost);
  }
}

/// A call from Fortran, or from within another call.
[[gnu::noinline]] int profile_unusual_call(Desk& desk, const Target& target, const Words& words, const void* site) {
  struct Nesting {
    Desk::Frame& frame;
    Desk::Frame outer = frame;

    ~Nesting() {
      outer.nested += frame.nested;
      frame = outer;
    }
  } nesting{desk.frame};
  const Desk::Frame& outer = nesting.outer;
  const bool is_same_call = outer.lender == target.function && !is_fortran(target.form);
  const bool is_timed = is_readable(target) && !(is_same_call && !outer.is_untimed);
  desk.frame = {.site = is_same_call ? outer.site : reinterpret_cast<Word>(site), .is_untimed = !is_timed};
  if (is_fortran(target.form)) desk.frame.lender = target.function;
  return is_timed ? time_by_kind(desk, target, words, site, outer.site == 0 || outer.is_untimed)
                  : pass_on(target, words, site);
}

}  // namespace

Desk& own_desk() {
  if (known_desk == nullptr) [[unlikely]]
    known_desk = &per_thread<Tenancy>().desk;
  return *known_desk;
}

void note_refusal(Refusal reason) {
  own_desk().frame.path =
      Path{reason == Refusal::none ? Path::Kind::nbc_engine : Path::Kind::refused, static_cast<std::uint8_t>(reason)}
          .number();
}

void note_send_descriptor() { own_desk().frame.path = Path{Path::Kind::rendezvous}.number(); }

void note_ipc() { own_desk().frame.path = Path{Path::Kind::over_ipc}.number(); }

void note_compression() { own_desk().frame.path = Path{Path::Kind::compressed}.number(); }

int profile_call(const Target& target, const Words& words, const void* site) {
  if (profiler == nullptr || target.function == Function::Finalize) [[unlikely]]
    return check_call(target, words, site);
  Desk& desk = own_desk();
  if (desk.frame.site != 0 || is_fortran(target.form)) [[unlikely]]
    return profile_unusual_call(desk, target, words, site);
  // An error handler may throw.
  struct Leaving {
    Desk::Frame& frame;
    ~Leaving() { frame.site = 0; }
  } leaving{desk.frame};
  desk.frame.site = reinterpret_cast<Word>(site);
  desk.frame.nested = 0;
  desk.frame.path = 0;
  return time_by_kind(desk, target, words, site, true);
}

}  // namespace tutti::mpi
