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

}  // namespace

/// An MPI that does not poll generalized requests gets one that is complete from the start, and waits in its query.
void Requests::make_token(Request& request) {
  RequestHandle token;
  require(native.start_polled_request != nullptr
              ? native.start_polled_request(query_token, free_token, cancel_token, poll_token, wait_for_tokens,
                                            &request, &token)
              : native.Grequest_start(query_token, free_token, cancel_token, &request, &token),
          "MPI_Grequest_start");
  request.token = token;
  request.is_token_complete = false;
  if (native.start_polled_request == nullptr) complete_token(request);
  tokens_.add(request);
}

RequestHandle Requests::add(progress::Owned<> operation) {
  if (spares_.empty()) spares_.push_back(&all_.emplace_back());
  Request& request = *spares_.back();
  if (request.token.load(std::memory_order_relaxed) == abi.null_request) [[unlikely]]
    make_token(request);
  spares_.pop_back();
  request.operation = std::move(operation);
  live_.store(live_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  return request.token.load(std::memory_order_relaxed);
}

void Requests::remove(Request& request) {
  progress::Owned<> operation = std::move(request.operation);
  spares_.push_back(&request);
  progress_.release(std::move(operation));
  live_.store(live_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
}

void Requests::close() {
  for (Request& request : all_) {
    if (request.operation) request.operation.release()->abandon();
    RequestHandle token = request.token;
    if (token == abi.null_request) continue;
    complete_token(request);
    native.Request_free(&token);
  }
  progress_.close();
}

}  // namespace tutti::mpi
