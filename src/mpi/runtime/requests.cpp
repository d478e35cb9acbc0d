#include "mpi/runtime/requests.hpp"

#include "mpi/runtime/runtime.hpp"
#include "native/errors.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

// The callbacks of a token that has reached the MPI.

bool has_ended(Request& request) {
  const Lock lock(runtime->progress);
  return !request.is_started() || request.operation->test();
}

void complete_token(Request& request) {
  if (!std::exchange(request.is_token_complete, true)) native.Grequest_complete(request.token);
}

int poll_token(void* state, Statuses /*status*/) try {
  auto& request = *static_cast<Request*>(state);
  if (runtime->progress.attempt([&] { return has_ended(request); })) complete_token(request);
  return success;
} catch (const std::exception& exception) {
  return error_code_of(result_of(exception));
}

int wait_for_tokens(int count, void** states, double /*timeout*/, Statuses status) {
  int code = success;
  for (int i = 0; i < count; ++i) {
    while (code == success && !static_cast<Request*>(states[i])->is_token_complete)
      code = poll_token(states[i], status);
  }
  return code;
}

int query_token(void* state, Statuses status) try {
  auto& request = *static_cast<Request*>(state);
  if (!has_ended(request)) runtime->progress.wait_until(false, [&] { return has_ended(request); });
  const progress::Completion completion = request.is_started() ? request.operation->completion : progress::Completion{};
  write_status(completion, status);
  return error_code_of(completion.result);
} catch (const std::exception& exception) {
  return error_code_of(result_of(exception));
}

int free_token(void* state) {
  auto& request = *static_cast<Request*>(state);
  const Lock lock(runtime->progress);
  request.token = abi.null_request;
  if (request.operation) runtime->requests.remove(request);
  return success;
}

int cancel_token(void* state, int /*is_complete*/) {
  auto& request = *static_cast<Request*>(state);
  const Lock lock(runtime->progress);
  return request.is_started() ? error_code_of(request.operation->cancel()) : success;
}

/// An MPI that does not poll generalized requests gets one that is complete from the start, and waits in its query.
void make_token(Request& request) {
  RequestHandle token;
  require(native.start_polled_request != nullptr
              ? native.start_polled_request(query_token, free_token, cancel_token, poll_token, wait_for_tokens,
                                            &request, &token)
              : native.Grequest_start(query_token, free_token, cancel_token, &request, &token),
          "MPI_Grequest_start");
  // Open MPI 5's Fortran bindings take the request of a persistent collective for one of their own, and store pointers
  // to their arrays behind the end of a generalized one. That comes from malloc, and nothing points to it yet.
  if (abi.is_open_mpi && native.has_sessions) {
    void* larger = std::realloc(reinterpret_cast<void*>(token.word), kib / 2);
    if (larger == nullptr) throw std::bad_alloc();
    token.word = reinterpret_cast<Word>(larger);
  }
  request.token = token;
  request.is_token_complete = false;
  if (native.start_polled_request == nullptr) complete_token(request);
}

void give_back_token(Request& request) {
  RequestHandle token = request.token;
  if (token == abi.null_request) return;
  complete_token(request);
  native.Request_free(&token);
}

}  // namespace

void Requests::make_spare() {
  Request* request = nullptr;
  {
    const Lock lock(progress_);
    // The MPI has freed the tokens of these.
    for (; spares_ != nullptr && !has_spare(); spares_ = spares_->next_spare, --tokens_made_)
      without_token_.push_back(spares_);
    if (without_token_.empty()) without_token_.push_back(&all_.emplace_back());
    request = without_token_.back();
    without_token_.pop_back();
  }
  make_token(*request);
  const Lock lock(progress_);
  tokens_.add(*request);
  request->next_spare = std::exchange(spares_, request);
  ++tokens_made_;
}

void Requests::free_surplus() {
  std::vector<Request*> surplus;
  {
    const Lock lock(progress_);
    for (; tokens_made_ > most_spares / 2 + live_; spares_ = spares_->next_spare, --tokens_made_)
      surplus.push_back(spares_);
  }
  for (Request* request : surplus) give_back_token(*request);
  const Lock lock(progress_);
  without_token_.insert(without_token_.end(), surplus.begin(), surplus.end());
}

void Requests::remove(Request& request) { progress_.release(take(request)); }

void Requests::close() {
  for (Request& request : all_) {
    if (request.operation) {
      request.operation.release()->abandon();
      complete_token(request);
    } else {
      give_back_token(request);
    }
  }
  progress_.close();
}

}  // namespace tutti::mpi
