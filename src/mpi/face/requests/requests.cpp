#include "mpi/face/requests/requests.hpp"

#include <algorithm>
#include <climits>
#include <thread>

#include "mpi/face/serve.hpp"

namespace tutti::mpi {
namespace {

using State = Request::State;

/// A sender of less has staged it whole before it would miss its receiver.
constexpr std::size_t least_watched_bytes = 16 * kib;

/// Lowers a flag also if an error handler throws.
struct Lowering {
  bool& flag;
  ~Lowering() { flag = false; }
};

}  // namespace

Requests::Requests(PrivateComm& private_comm) : private_comm_(private_comm), is_threaded_(has_threads_in_mpi()) {
  MPI_Request none = host.null_request;
  host.Wait(&none, &empty_status_);
}

void Requests::attach(Engine& engine) {
  if (std::exchange(is_attached_, true)) return;
  is_oversubscribed_ = engine.conditions().oversubscribed;
  if (!engine.settings().p2p) return;
  auto rendezvous = std::make_unique<Rendezvous>(engine.shared_heaps(), engine.rendezvous_options());
  if (!rendezvous->is_open()) return;
  rendezvous_ = std::move(rendezvous);
  unexpected_queue_ = std::make_unique<UnexpectedQueue>(carriers(), private_comm_);
}

void Requests::open_compressed_messages(std::unique_ptr<CompressedMessages> compressed_messages) {
  compressed_messages_ = std::move(compressed_messages);
  unexpected_queue_ = std::make_unique<UnexpectedQueue>(carriers(), private_comm_);
}

void Requests::close() {
  if (rendezvous_) rendezvous_->outbound.close();
  settle_orphans();
  for (Request& request : all_) {
    if (request.escort) request.escort->abandon();
    request.sending.abandon();
    request.receiving.abandon();
    request.sending.reset();
    request.receiving.reset();
    HostRequest::discard(request.token);
  }
}

void Requests::poll_mpi() { poll_while_waiting(); }

Request& Requests::take(MPI_Comm comm) {
  if (spares_.empty()) spares_.push_back(&all_.emplace_back());
  Request& request = *spares_.back();
  spares_.pop_back();
  live_.store(live_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  request.state = State::inactive;
  request.comm = comm;
  request.outcome.code = MPI_SUCCESS;
  request.outcome.is_refused = false;
  return request;
}

void Requests::put_back(Request& request) {
  unwatch(request);
  if (request.sends) request.sending.reset();
  if (request.receives) request.receiving.reset();
  free_buffer(request);
  if (const std::shared_ptr<NbcEngine> nbc_engine = std::move(request.nbc_engine);
      nbc_engine && nbc_engine->holds_much()) {
    if (std::ranges::count(nbc_engines_with_copies_, nbc_engine) == 0) nbc_engines_with_copies_.push_back(nbc_engine);
    free_copies();
  }
  request.probation.reset();
  request.escort.reset();
  request.state = State::spare;
  request.sends = request.receives = request.is_persistent = false;
  spares_.push_back(&request);
  live_.store(live_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
}

MPI_Request Requests::lend(Request& request) {
  if (request.token == host.null_request) [[unlikely]] {
    request.token = private_comm_.make_request();
    tokens_.add(request);
  }
  return request.token;
}

void Requests::activate(Request& request) const {
  request.state = State::active;
  request.outcome = {empty_status_};
}

void Requests::start_receive(Request& request) {
  const Buffer& data = request.receiving.buffer();
  if (data.is_run() && data.bytes >= Outbound::least_bytes) request.landing = landings_.enter(data.data, request);
  request.receiving.start(request.outcome, unexpected_queue(),
                          request.landing != nullptr && request.landing->users > 1);
}

void Requests::free_buffer(Request& request) {
  if (request.landing != nullptr) Landings::leave(*std::exchange(request.landing, nullptr), request);
}

void Requests::start(Request& request, Presence presence) {
  activate(request);
  if (request.nbc_engine) return request.nbc_engine->start(request.task);
  Outcome& outcome = request.outcome;
  if (request.escort) return request.escort->start(outcome);
  // A buffer that is to be replaced must have left before the host can write to it.
  if (request.sends && presence == Presence::hurries) request.sending.start(outcome, presence);
  if (request.receives && outcome.code == MPI_SUCCESS) start_receive(request);
  // A compressed message waits with its sender until its request to send has been seen.
  if (compressed_messages_ && request.receives && request.receiving.room_bytes() >= CompressedMessages::least_bytes)
    watch(request);
  if (request.sends && presence != Presence::hurries && outcome.code == MPI_SUCCESS) {
    request.sending.start(outcome, presence);
    if (request.receives && outcome.code != MPI_SUCCESS) request.receiving.cancel();
  }

  // A sender that is ahead can deliver while this rank does other things, once it is told where. On an oversubscribed
  // node it would not run meanwhile, and a host's test may give the CPU away.
  if (!rendezvous_ || !request.receives || request.receiving.room_bytes() < least_watched_bytes || is_oversubscribed_)
    return;
  if (presence == Presence::leaves) {
    advance(request);
    leave();
  }
  watch(request);
}

void Requests::watch(Request& request) {
  if (request.watched_at || !request.receiving.is_unmatched()) return;
  request.watched_at = watched_.size();
  watched_.push_back(&request);
}

void Requests::unwatch(Request& request) {
  if (!request.watched_at) return;
  watched_.back()->watched_at = request.watched_at;
  watched_[*request.watched_at] = watched_.back();
  watched_.pop_back();
  request.watched_at.reset();
}

bool Requests::advance(Request& request) {
  if (request.state == State::done) return true;
  if (std::exchange(request.is_advancing, true)) return false;
  const Lowering lowering{request.is_advancing};

  Outcome& outcome = request.outcome;
  bool is_done = true;
  // A request to send or a compressed chunk in a shared buffer must be read before it is overwritten.
  const auto clear_buffer = [&] {
    Request* first = request.landing != nullptr ? request.landing->first : nullptr;
    if (first == nullptr || first->is_advancing) return;
    if (first->receiving.is_unmatched()) advance(*first);
    await_chunks(*first);
  };
  if (request.receives) is_done = request.receiving.advance(outcome, clear_buffer);
  if (request.sends) {
    MPI_Status unwanted;
    is_done &= request.sending.advance(outcome, request.receives ? unwanted : outcome.status);
  }
  if (request.nbc_engine) {
    is_done = request.nbc_engine->advance(request.task, !is_oversubscribed_.load(std::memory_order_relaxed));
    if (is_done && request.task.status != tutti::Result::ok)
      outcome.fail(error_class_of(*request.nbc_engine, request.task));
  }
  if (request.probation) is_done = request.probation->advance(outcome);
  if (request.escort) is_done = request.escort->advance(outcome);
  if (request.watched_at && !request.receiving.is_unmatched()) unwatch(request);
  if (!is_done) return false;
  request.state = State::done;
  free_buffer(request);
  return true;
}

bool Requests::polls_in_vain(std::span<const MPI_Request> handles) {
  if (is_busy() || (rendezvous_ && rendezvous_->is_busy())) return false;
  const auto is_unmatched = [](const Request* request) {
    return request != nullptr && request->receiving.is_unmatched();
  };
  if (!std::ranges::all_of(
          handles, [&](MPI_Request handle) { return handle == host.null_request || is_unmatched(find(handle)); }))
    return false;
  // One MPI_Testany would be quicker, but hosts report its errors to another handler than those of MPI_Test, or not at
  // all.
  bool has_any = false;
  for (const MPI_Request handle : handles) {
    if (handle == host.null_request) continue;
    Request& request = *find(handle);
    advance(request);
    if (!is_unmatched(&request)) return false;
    has_any = true;
  }
  return has_any;
}

int Requests::retire(Request& request, MPI_Status* status, Fault& fault) {
  const Outcome& outcome = request.outcome;
  const int code = outcome.code;
  hand_over(outcome.status, status);
  if (code != MPI_SUCCESS && !outcome.is_reported && fault.code == MPI_SUCCESS) fault = {code, request.comm};
  request.state = State::inactive;
  if (!request.is_persistent) put_back(request);
  return code;
}

void Requests::release(Request& request) {
  if (request.state != State::active || advance(request)) return put_back(request);
  orphans_.push_back(&request);
  needs_cleanup_ = has_orphans_ = true;
}

void Requests::await_chunks(Request& request) {
  while (request.receives && request.receiving.awaits_chunks() && !advance(request)) std::this_thread::yield();
}

void Requests::settle_orphans() {
  const Turn turn(*this);
  // An escort's look at its own request comes back here.
  if (std::exchange(is_settling_, true)) return;
  const Lowering lowering{is_settling_};
  for (Request* orphan : std::exchange(orphans_, {})) {
    if (!advance(*orphan) && orphan->receives && !orphan->receiving.is_unmatched()) catch_up();
    // Its chunks are all on their way, and the program may know that the send has ended.
    await_chunks(*orphan);
    advance(*orphan) ? put_back(*orphan) : orphans_.push_back(orphan);
  }
  has_orphans_ = !orphans_.empty();
}

void Requests::free_copies() {
  std::erase_if(nbc_engines_with_copies_, [](const std::shared_ptr<NbcEngine>& nbc_engine) {
    nbc_engine->free_copies();
    return !nbc_engine->holds_much();
  });
  needs_cleanup_.store(has_orphans() || !nbc_engines_with_copies_.empty(), std::memory_order_relaxed);
}

void Requests::clean_up() {
  const Turn turn(*this);
  if (has_orphans()) settle_orphans();
  free_copies();
}

int Requests::poll_without_ending(std::span<MPI_Request> handles, MPI_Status* statuses) {
  // MPI_Testall ends nothing while one request is pending, and MPI_Request_get_status does not move a file's.
  polled_.assign(handles.begin(), handles.end());
  polled_.push_back(private_comm_.endless_request());
  polled_statuses_.resize(polled_.size());
  int flag = 0;
  const int code = host.Testall(static_cast<int>(polled_.size()), polled_.data(), &flag, polled_statuses_.data());
  if (code == MPI_SUCCESS) return code;
  std::copy_n(polled_.begin(), handles.size(), handles.begin());
  if (statuses != MPI_STATUSES_IGNORE) std::copy_n(polled_statuses_.begin(), handles.size(), statuses);
  return code;
}

void Requests::await_probations(MPI_Comm comm) {
  if (is_empty()) return;
  wait_until(false, [&] {
    bool are_done = true;
    // NOLINTNEXTLINE(modernize-loop-convert): an error handler may add requests
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].probation && all_[i].comm == comm && !all_[i].is_advancing) are_done &= advance(all_[i]);
    }
    return are_done;
  });
}

void Requests::await_orphans(MPI_Comm comm) {
  wait_until(false, [&] {
    settle_orphans();
    return std::ranges::count(orphans_, comm, &Request::comm) == 0;
  });
}

bool Requests::look_at_watched() {
  if (watched_.empty()) return false;
  Request& request = *watched_[++last_watched_ % watched_.size()];
  advance(request);
  return !request.receiving.is_unmatched() && !request.is_advancing;
}

bool Requests::work(unsigned& idle_polls) {
  // A look at the requests costs as much as a few lines, and on an oversubscribed node the host's test may give the CPU
  // away.
  const int most_steps = is_oversubscribed_.load(std::memory_order_relaxed) ? INT_MAX : 8;
  int steps = 0;
  while (rendezvous_ && steps < most_steps && rendezvous_->work(idle_polls > polls_before_helping)) ++steps;
  if (steps > 0) return true;
  // The awaited requests come first, and are mostly the only ones.
  constexpr unsigned polls_per_look = 4;
  return idle_polls++ % polls_per_look == polls_per_look - 1 && look_at_watched();
}

bool Requests::catch_up() {
  bool has_worked = false;
  while (rendezvous_ && rendezvous_->work()) has_worked = true;
  return has_worked;
}

void Requests::pass_time() {
  if (!unexpected_queue_) return;
  const Turn turn(*this);
  look_at_watched();
  while (rendezvous_ && (rendezvous_->work() || rendezvous_->help())) {
  }
  leave();
}

}  // namespace tutti::mpi
