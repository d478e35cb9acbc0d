#include "mpi/serve/completion.hpp"

#include "mpi/runtime/node_messages.hpp"
#include "mpi/serve/messages/waiting.hpp"
#include "mpi/serve/request_list.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

/// The requests of a call. There are none if the arguments are invalid, which the MPI then reports.
struct Arguments {
  explicit Arguments(const DecodedCall& call) : by_value(call.handle<RequestHandle>(call.signature.handles)) {
    const Signature& at = call.signature;
    const bool is_value =
        call.function == Function::Request_get_status || call.function == Function::Request_is_complete;
    handles = is_value ? &by_value : call.handles<RequestHandle>(at.handles);
    const auto is_given = [&](int position) { return position < 0 || call.words[position] != 0; };
    if (handles && is_given(at.flag) && is_given(at.outcount) && is_given(at.indices) && call.status().are_valid())
      count = at.incount >= 0 ? std::max(call.integer(at.incount), 0) : 1;
  }

  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  Request* find(int index) const { return runtime->requests.find(handles[index]); }

  bool has_token() const {
    for (int index = 0; index < count; ++index) {
      if (find(index) != nullptr) return true;
    }
    return false;
  }

  RequestHandle by_value;
  Handles<RequestHandle> handles;
  int count = 0;
};

Result refuse_request(DecodedCall& call, const Request& request) {
  return result_of(call.defer_error(Result::bad_request, {request.operation ? request.operation->communicator : 0}));
}

void end_completion() {
  runtime->requests.trim_spares();
  if (node_messages == nullptr) return;
  const Lock lock(runtime->progress);
  end_polling();
}

}  // namespace

Result serve_completion(DecodedCall& call) {
  const Arguments arguments(call);
  if (arguments.count == 0 || !(arguments.has_token() || runtime->progress.needs_polling())) return Result::declined;

  progress::Progress& progress = runtime->progress;
  RequestList list(call, arguments.handles, arguments.count);
  const auto test = [&] { return list.test(); };
  if (call.signature.mode == Mode::blocking) {
    const bool has_ended = test();
    progress.wait_until(
        list.may_sleep(), [&] { return has_ended || test(); },
        [&](LongWait& wait) {
          const Lock lock(progress);
          for (int index = 0; index < arguments.count; ++index) {
            const Request* request = arguments.find(index);
            if (request != nullptr && request->is_started() &&
                request->operation->state == progress::Operation::State::active)
              explain_operation(wait, *request->operation);
          }
          if (wait.peers.count() > 1) wait.tag = -1;
        });
    end_completion();
    return result_of(list.code);
  }

  // A request that is done and kept would end every call at once, and leave no time for the others.
  if (list.keeps_requests()) progress.catch_up();
  const bool has_ended = progress.attempt(test);
  if (call.signature.flag >= 0) *call.pointer<int>(call.signature.flag) = has_ended && !list.is_cut_short();
  // A look at one of Tutti's requests does not drive the MPI, and may have been the only one.
  if (!has_ended && list.has_unpolled())
    node_messages != nullptr ? node_messages->poll_mpi_while_idle() : runtime->private_comm->poll();
  if (has_ended) end_completion();
  return result_of(list.code);
}

Result serve_start(DecodedCall& call) {
  const Arguments arguments(call);
  if (!arguments.has_token()) return Result::declined;

  for (int index = 0; index < arguments.count && arguments.count > 1; ++index) {
    const Lock lock(runtime->progress);
    const Request* request = arguments.find(index);
    if (request != nullptr && request->operation && !request->is_started()) request->operation->prepare();
  }
  for (int index = 0; index < arguments.count; ++index) {
    const Request* request = arguments.find(index);
    if (request == nullptr) {
      if (const int code = native.Start(arguments.handles + index); code != success) return result_of(code);
      continue;
    }
    const Lock lock(runtime->progress);
    if (!request->operation || !request->operation->is_persistent || request->is_started())
      return refuse_request(call, *request);
    request->operation->start();
    if (node_messages != nullptr) node_messages->endpoint.leave();
  }
  return Result::ok;
}

Result serve_request(DecodedCall& call) {
  const Arguments arguments(call);
  Request* request = arguments.count > 0 ? arguments.find(0) : nullptr;
  if (request == nullptr) return Result::declined;

  runtime->requests.trim_spares();
  const Lock lock(runtime->progress);
  // This one returns its flag in place of a code.
  if (call.function == Function::Request_is_complete)
    return result_of(runtime->progress.attempt([&] { return !request->is_started() || request->operation->test(); }));
  if (!request->operation) return refuse_request(call, *request);
  if (call.function == Function::Cancel)
    return result_of(call.defer_error(request->operation->cancel(), {request->operation->communicator}));
  runtime->requests.remove(*request);
  arguments.handles.set(0, abi.null_request);
  return Result::ok;
}

}  // namespace tutti::mpi
