// The way of every intercepted call under `--check`.

#include "mpi/face/check/observer.hpp"

#include "mpi/face/check/vote.hpp"
#include "mpi/face/observed/operands.hpp"
#include "mpi/face/serve.hpp"

namespace tutti::mpi {
namespace {

using Role = Rule::Role;

/// A small call needs no vote, since its stamp keeps a rank from taking the data of another call. Ranks that take no
/// data from each other would not notice their error, so a communicator's first calls have a vote all the same, and
/// later ones often enough for the error to be still on record.
constexpr bool is_due_for_vote(std::uint64_t number) {
  return number <= 2 * check::Journal::trail_length || number % (check::Journal::trail_length / 2) == 0;
}

/// One call, on its way to its target.
class Observation {
 public:
  Observation(const Target& target, const Words& words, Visit& visit)
      : target_(target),
        words_(words),
        operands_(target.form, words),
        rule_(rules[static_cast<std::size_t>(target.function)]),
        visit_(visit) {}

  [[gnu::always_inline]] int run() {
    if (rule_.role == Role::local) return target_(words_);
    if (rule_.role == Role::destructor) return destroy();
    const MPI_Comm comm = operands_.comm(rule_.comm_at);
    const std::shared_ptr<Ledger>* ledger = checker->ledgers.find(comm);
    if (rule_.role == Role::group_constructor) return construct(std::nullopt);
    if (ledger == nullptr || is_revoked(comm)) return joins_groups() ? construct(std::nullopt) : target_(words_);
    if (!checker->threads.allows_many()) [[likely]]
      return collective(*ledger, comm);
    const std::shared_ptr<Ledger> kept = *ledger;
    const ThreadRules::Occupation occupation(checker->checker, *kept, visit_);
    return collective(kept, comm);
  }

 private:
  /// The groups of a new intercommunicator come from different calls.
  bool joins_groups() const { return target_.function == Function::Intercomm_create; }

  /// Calls the target, and tells whether that has succeeded.
  bool succeeds() { return (code_ = code_of(target_, words_, target_)) == MPI_SUCCESS; }

  /// Reports a failure inside Tutti.
  int fail(MPI_Comm comm, const std::exception& exception) const {
    const int code = error_class_of(exception);
    raise_error(comm, code, target_.function);
    return return_code(target_, words_, code);
  }

  int destroy() {
    const std::shared_ptr<Ledger>* found = words_[0] != 0 ? checker->ledgers.find(operands_.comm_behind(0)) : nullptr;
    if (found == nullptr) return target_(words_);
    const std::shared_ptr<Ledger> ledger = *found;
    // Open MPI lets a communicator go while a vote still needs it.
    runtime->requests.await_probations(operands_.comm_behind(0));
    // This one waits for the other members, who must see meanwhile that the rank makes no more calls.
    if (target_.function == Function::Comm_disconnect && ledger->position.maker.address != 0)
      show_end(*ledger, visit_.site);
    // Collectives in the program's attribute callbacks come at other times on each rank.
    ledger->is_checked = false;
    ledger->is_checked = !succeeds();
    show_end(*ledger, ledger->is_checked ? check::Site{} : visit_.site);
    if (!ledger->is_checked) checker->ledgers.close(*ledger, visit_.site);
    return code_;
  }

  static void show_end(Ledger& ledger, check::Site ender) {
    if (std::exchange(ledger.position.ender, ender).address == ender.address) return;
    ledger.show();
    if (ender.address != 0) checker->journal_writer.add({ledger.position.last.comm, 0, 0, ender});
  }

  int construct(std::optional<std::uint64_t> origin) {
    if (!succeeds()) return code_;
    const MPI_Comm child = operands_.comm_behind(rule_.arguments - 1);
    try {
      if (child != host.null_comm) checker->ledgers.open(child, visit_.site, origin);
    } catch (const std::exception& exception) {
      return fail(child, exception);
    }
    return code_;
  }

  /// Its team, if that runs the communicator's blocking collectives.
  static Team* team_of(const Ledger& ledger, MPI_Comm comm) {
    if (ledger.size == 1) return nullptr;
    const Communicator& communicator = *runtime->communicators.find(comm);
    return communicator.refusal == Refusal::none ? communicator.team.get() : nullptr;
  }

  [[gnu::always_inline]] int collective(const std::shared_ptr<Ledger>& shared, MPI_Comm comm) {
    Ledger& ledger = *shared;
    Team* stamped = nullptr;
    std::unique_ptr<DeferredVote> deferred;
    bool is_valid = true;
    check::Record call{.site = visit_.site};
    // It keeps the call's types alive through the vote.
    Reading reading(*runtime, operands_, call, ledger.rank, ledger.size);
    try {
      ledger.exchanges.clear();
      // An invalid call is the target's to report, and other ranks need not make it.
      is_valid = (rule_.role != Role::collective || ledger.remote_size != 0 || reading.read(rule_, ledger.exchanges)) &&
                 (!rule_.is_nonblocking || words_[rule_.arguments - 1] != 0);
      if (is_valid) {
        ledger.position.last.advance(call);
        checker->journal_writer.add(ledger.position.last);
        ledger.show();
        if (!rule_.is_nonblocking) {
          // Waiting would move a pending idup on by another number of rounds on each rank, which Open MPI then confuses
          // with the rounds of this constructor.
          if (rule_.role != Role::constructor || !ledger.shuns_nonblocking_votes)
            stamped = vote_or_stamp(ledger, comm, reading.suits_engine);
        } else if (checker->lends_requests) {
          deferred = std::make_unique<DeferredVote>(shared, comm);
        }
      }
    } catch (const std::exception& exception) {
      return fail(comm, exception);
    }
    if (stamped != nullptr) {
      stamped->context().channel.stamp(ledger.position.last.stamp());
      return target_(words_);
    }
    if (!is_valid) return target_(words_);
    if (rule_.is_nonblocking) return start(ledger, comm, std::move(deferred));
    if (rule_.role != Role::constructor) return target_(words_);
    return construct(joins_groups() ? std::nullopt : std::optional(origin_of(ledger.position.last)));
  }

  /// Returns the team if the call is to run with a stamp.
  [[gnu::always_inline]] Team* vote_or_stamp(Ledger& ledger, MPI_Comm comm, bool suits_engine) {
    const check::Record& call = ledger.position.last;
    Team* team = team_of(ledger, comm);
    begin_pending_wait(visit_, ledger, call);
    const bool is_plain = rule_.role == Role::collective && rule_.arguments == rule_.comm_at + 1;
    if (team != nullptr && is_plain && ledger.exchanges.empty() && suits_engine && !is_due_for_vote(call.number) &&
        call.is_consistent() && team->runs_on_flags(rule_.collective, call.block().bytes))
      return team;
    if (team != nullptr) team->context().channel.stamp(0);
    vote_now(ledger, comm, team);
    checker->checker.release(visit_.pending_wait);
    return nullptr;
  }

  int start(Ledger& ledger, MPI_Comm comm, std::unique_ptr<DeferredVote> vote) {
    const bool is_idup = rule_.role == Role::constructor;
    // Open MPI starts the later rounds of an idup whenever it gets to them, and would match them with a vote.
    if (is_idup && (is_open_mpi || is_standard_abi)) ledger.shuns_nonblocking_votes = true;
    if (!succeeds()) {
      // The host still writes to it.
      static_cast<void>(vote.release());
      return code_;
    }
    if (is_idup) ++ledger.pending_idups;
    if (!vote) return code_;
    Requests& requests = runtime->requests;
    try {
      const Requests::Turn turn(requests);
      Request& request = requests.take(comm);
      if (is_idup) vote->expect_child(operands_.comm_behind(rule_.arguments - 2));
      vote->hold(operands_.swap_request(rule_.arguments - 1, requests.lend(request)));
      request.probation = std::move(vote);
      requests.activate(request);
    } catch (const std::exception& exception) {
      return fail(comm, exception);
    }
    return code_;
  }

  const Target& target_;
  const Words& words_;
  Operands operands_;
  const Rule& rule_;
  Visit& visit_;
  int code_ = MPI_SUCCESS;
};

/// Marks a thread as being in a call, which may be nested in another.
class Stay {
 public:
  [[gnu::always_inline]] Stay(Checker& state, Visit& visit, const Target& target, const void* site)
      : state_(state),
        visit_(visit),
        outer_(visit.site),
        outer_lends_(visit.lends_site),
        outer_checks_(visit.is_checked) {
    const auto function = static_cast<Word>(target.function);
    const bool is_same_call =
        outer_.is_current && outer_.function == function && outer_lends_ && !is_fortran(target.form);
    if (!is_same_call) visit.site = check::Site::current(reinterpret_cast<Word>(site), function);
    visit.lends_site = is_fortran(target.form);
    visit.is_checked = is_readable(target) && !(is_same_call && outer_checks_);
    state.journal_writer.show(visit.site);
    if (!outer_.is_current) state.threads.enter(state.checker, visit);
  }
  Stay(const Stay&) = delete;
  Stay& operator=(const Stay&) = delete;

  [[gnu::always_inline]] ~Stay() {
    state_.checker.release(visit_.pending_wait);
    state_.journal_writer.show(outer_.is_current ? outer_ : visit_.site.past());
    if (!outer_.is_current) state_.threads.leave();
    visit_.site = outer_;
    visit_.lends_site = outer_lends_;
    visit_.is_checked = outer_checks_;
  }

 private:
  Checker& state_;
  Visit& visit_;
  check::Site outer_;
  bool outer_lends_;
  bool outer_checks_;
};

}  // namespace

int check_call(const Target& target, const Words& words, const void* site) {
  if (checker == nullptr) return target(words);
  // Otherwise GCC looks the thread's variable up again for each use.
  Visit* own = &own_visit;
  asm("" : "+r"(own));
  Visit& visit = *own;
  const Stay stay(*checker, visit, target, site);
  return visit.is_checked ? Observation(target, words, visit).run() : target(words);
}

bool is_checking() { return checker != nullptr; }

}  // namespace tutti::mpi
