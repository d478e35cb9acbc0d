// The path of every intercepted call under `--profile`.

#include "profile/observer/observer.hpp"

#include "profile/observer/flows.hpp"

namespace tutti::mpi {
namespace {

constinit thread_local ThreadProfile* known_profile = nullptr;

/// Gives a thread's profile back as the thread ends.
struct ThreadProfileOwner {
  Profiler& state = *profiler;
  ThreadProfile& profile = state.take_thread_profile();

  ~ThreadProfileOwner() {
    known_profile = nullptr;
    state.leave(profile);
  }
};

/// Whether a collective that has ended like this was made by all ranks. One with an invalid argument need not be.
bool has_taken_place(Result result) {
  const int error_class = class_of(error_code_of(result));
  return error_class == success || error_class == abi.err_truncate || error_class == abi.err_other;
}

bool runs_attribute_callbacks(const Signature& signature) {
  return signature.kind == Kind::constructor || signature.kind == Kind::destructor;
}

/// One call. What it needs of the arguments it reads beforehand, since another thread may free them meanwhile.
class Measurement {
 public:
  Measurement(Profiler& state, ThreadProfile& thread, DecodedCall& call)
      : state_(state), thread_(thread), call_(call), signature_(call.signature) {}

  /// False if the communicator is invalid, which the MPI has then reported.
  bool read() {
    if (signature_.kind == Kind::completion) return true;
    if (signature_.kind == Kind::start) count_started_flows(state_, thread_, call_);
    const bool has_peers = signature_.kind == Kind::message || signature_.kind == Kind::probe;
    if (signature_.is_collective() || (has_peers && signature_.comm >= 0)) {
      if (!call_.find_communicator()) return false;
      profiled_ = state_.comms.find(call_.comm, *call_.communicator);
    }
    call_.decode();
    if (call_.mistake == Result::ok) bytes_ = block_bytes();
    if (profiled_ == nullptr) return true;
    ranks_ = profiled_->size;
    if (call_.mistake == Result::ok) later_flows_ = count_flows(state_, thread_, call_, *profiled_);
    if (has_peers) read_peers();
    if (signature_.is_collective() && signature_.mode != Mode::blocking) add_partner(anyone);
    return true;
  }

  void finish(profile::Ticks entry, profile::Ticks exit, Result result) {
    const bool is_collective = signature_.kind == Kind::collective && signature_.mode == Mode::blocking;
    // Its error handler may have freed the communicator.
    if (is_collective && result != Result::ok && !(has_taken_place(result) && runtime->communicators.knows(call_.comm)))
      profiled_ = nullptr;

    const profile::Key key(call_.site, static_cast<std::uint8_t>(call_.function), bytes_, path().number(), ranks_);
    profile::Row& row = thread_.tally[key];
    const profile::Ticks time = std::max<profile::Ticks>(exit - entry - thread_.nested_time, 0);
    ++row.calls;
    row.bytes += bytes_;
    row.time += time;
    thread_.activity.add(exit - time - state_.start.count, exit - state_.start.count);
    thread_.trace.add({key, entry, exit - entry, bytes_});
    if (signature_.mode == Mode::persistent && result == Result::ok) keep_flows(state_, call_, std::move(later_flows_));

    if (is_collective) {
      // A rank can finish an empty call alone, so others need not have made it.
      if (ranks_ == 1 || (bytes_ == 0 && has_equal_blocks(signature_.collective))) {
        row.compared += time;
      } else if (profiled_ != nullptr && profiled_->is_intra &&
                 profiled_->communicator->refusal != Refusal::being_freed) {
        const int root = has_root(signature_.collective) ? call_.data.root : -1;
        state_.comms.add(*profiled_, call_.comm, {key, entry, exit, root}, synchronizes(), thread_.tally);
      }
    } else if (waits_for_partners()) {
      compare_with_partners(row, entry, entry + time);
    } else if (const std::string_view kind = kind_in_profile(signature_); kind == "message" || kind == "start") {
      row.compared += time;  // it waits for nobody
    }
  }

 private:
  // In place of a partner's rank on the node.
  static constexpr int nobody = -1;
  static constexpr int anyone = -2;

  /// The longest block of a collective, and else the first buffer.
  std::uint64_t block_bytes() const {
    const Call& data = call_.data;
    if (!signature_.is_collective()) return (call_.send.blocks > 0 ? data.send : data.receive).first.bytes;
    return std::max(data.send.longest_bytes(call_.send.blocks), data.receive.longest_bytes(call_.receive.blocks));
  }

  bool waits_for_partners() const {
    const Kind kind = signature_.kind;
    return signature_.mode == Mode::blocking &&
           (kind == Kind::message || kind == Kind::probe || kind == Kind::completion) &&
           call_.function != Function::Bsend && call_.function != Function::Mrecv;
  }

  void read_peers() {
    auto found = peers_.begin();
    for (const auto at : {signature_.send.peer, signature_.receive.peer}) {
      if (at < 0) continue;
      const int peer = call_.integer(at);
      *found = peer == abi.any_source ? anyone : profiled_->addresses.node_rank(peer);
      is_far_ |= *found < 0 && !profiled_->is_on_node && peer != abi.proc_null;
      if (!waits_for_partners()) add_partner(*found);
      ++found;
    }
  }

  void add_partner(int peer) {
    thread_.has_far_partners |= is_far_ || (peer == anyone && !profiled_->is_on_node);
    if (peer >= 0 && !thread_.partners.empty()) thread_.partners[peer] = true;
    thread_.has_any_partner |= peer == anyone;
  }

  /// Whether no rank can have left before all had come.
  bool synchronizes() const {
    using enum Collective;
    const Collective collective = signature_.collective;
    return collective == barrier || collective == allreduce || collective == allgather || collective == alltoall ||
           collective == reduce_scatter_block;
  }

  Path path() const {
    const Kind kind = signature_.kind;
    if (call_.path.kind != Path::Kind::unknown || (kind != Kind::message && kind != Kind::probe)) return call_.path;
    if (!runtime->settings.p2p) return {Path::Kind::without_p2p};
    return {signature_.send.peer >= 0 && signature_.mode != Mode::persistent ? Path::Kind::beyond_node
                                                                             : Path::Kind::as_sent};
  }

  /// Of the partners that were outside MPI during the call, the one that was outside longest has held it up.
  void compare_with_partners(profile::Row& row, profile::Ticks entry, profile::Ticks exit) {
    const bool completes = signature_.kind == Kind::completion;
    if (state_.compute_intervals.empty() || (completes ? thread_.has_far_partners : is_far_)) return;
    row.compared += exit - entry;
    if (exit - entry < state_.least_wait) [[likely]]
      return;

    const bool is_open = completes ? thread_.has_any_partner : peers_[0] == anyone || peers_[1] == anyone;
    profile::Ticks longest = 0;
    int latest = nobody;
    for (int peer = 0; peer < std::ssize(state_.compute_intervals); ++peer) {
      if (!is_open && !(completes ? thread_.partners[peer] : peer == peers_[0] || peer == peers_[1])) continue;
      const profile::Ticks delay = state_.compute_intervals[peer].during(entry, exit);
      if (delay <= longest || peer == runtime->engine.node_map().rank()) continue;
      longest = delay;
      latest = peer;
    }
    if (latest != nobody) row.blame(state_.job_ranks[latest], longest);
  }

  Profiler& state_;
  ThreadProfile& thread_;
  DecodedCall& call_;
  const Signature& signature_;
  ProfiledComm* profiled_ = nullptr;
  int ranks_ = 0;
  std::uint64_t bytes_ = 0;
  std::array<int, 2> peers_ = {nobody, nobody};
  std::vector<profile::Flow> later_flows_;
  bool is_far_ = false;  ///< a peer may be on another node
};

}  // namespace

ThreadProfile& own_thread_profile() {
  if (known_profile == nullptr) [[unlikely]]
    known_profile = &per_thread<ThreadProfileOwner>().profile;
  return *known_profile;
}

Result profile_call(DecodedCall& call) {
  if (profiler == nullptr || call.function == Function::Finalize) return check_call(call);
  Profiler& state = *profiler;
  ThreadProfile& thread = own_thread_profile();
  // A call from within another is mostly the MPI's own, and counts as part of that. Only a communicator's attribute
  // callbacks are expected to communicate.
  if (const Signature* outer = thread.current_call; outer != nullptr && !runs_attribute_callbacks(*outer))
    return check_call(call);

  Measurement measurement(state, thread, call);
  if (!measurement.read()) return call.mistake;

  const profile::Ticks entry = profile::ticks();
  if (entry - thread.last_exit > state.least_compute_interval && thread.compute_intervals != nullptr &&
      thread.current_call == nullptr)
    thread.compute_intervals->add(thread.last_exit, entry);
  if (thread.current_call == nullptr) {
    thread.open_site.store(call.site, std::memory_order_relaxed);
    thread.open_function.store(call.function, std::memory_order_relaxed);
    thread.open_entry.store(entry, std::memory_order_relaxed);
  }
  // An error handler may throw.
  const ScopeExit leave([&thread, entry, outer = std::exchange(thread.current_call, &call.signature),
                         outer_nested = std::exchange(thread.nested_time, 0)] {
    thread.current_call = outer;
    thread.open_entry.store(0, std::memory_order_relaxed);
    thread.nested_time = outer_nested + std::max<profile::Ticks>(thread.last_exit - entry, 0);
  });
  const Result result = check_call(call);
  thread.last_exit = profile::ticks();
  if (profiler != nullptr) [[likely]]
    measurement.finish(entry, thread.last_exit, result);
  return result;
}

}  // namespace tutti::mpi
