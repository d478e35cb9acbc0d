#include "mpi/face/requests/completion.hpp"

#include "mpi/face/gpu/hooks.hpp"
#include "mpi/face/requests/entry.hpp"
#include "mpi/face/requests/lookout.hpp"
#include "mpi/face/requests/request_list.hpp"

namespace tutti::mpi::calls {
namespace {

using Ending = RequestList::Ending;

using mpi::is_valid;
bool is_valid(const void* result) { return result != nullptr; }

/// The host reports what is wrong with the arguments.
template <class... Results>
[[gnu::always_inline]] inline bool may_concern_tutti(int count, const MPI_Request* handles, const Results*... results) {
  return runtime != nullptr && !runtime->requests.has_nothing() && count > 0 && handles != nullptr &&
         (... && is_valid(results));
}

/// Repeats `test` on the list if `flag` is null, and else tries it once.
template <class Test>
[[gnu::noinline]] int settle_list(int count, MPI_Request* handles, int* flag, Test test, Ending ending) {
  return enter({}, [&](Runtime& state, Fault& fault) {
    Requests& requests = state.requests;
    std::optional<Requests::Turn> turn(requests);
    const std::span all(handles, count);
    if (flag != nullptr && requests.polls_in_vain(all)) {
      *flag = 0;
      return MPI_SUCCESS;
    }
    RequestList list(requests, all, ending, fault);
    if (!list.has_ours() && !requests.is_busy()) return declined;
    // A request that is done and kept would end every call at once, and leave no time for the others.
    if (ending == Ending::keep) requests.catch_up();
    turn.reset();
    if (flag == nullptr) {
      requests.wait_until(list.is_all_collectives(), [&] { return test(list); });
    } else {
      *flag = requests.attempt([&] { return test(list); });
      // A look at a collective does not drive the host, and may have been the only one.
      if (*flag == 0 && list.has_collectives()) state.private_comm->poll();
    }
    return list.code;
  });
}

template <class Test>
[[gnu::always_inline]] inline int settle(int count, MPI_Request* handles, int* flag, Test test,
                                         Ending ending = Ending::retire) {
  return runtime->requests.has_part_in({handles, static_cast<std::size_t>(count)})
             ? settle_list(count, handles, flag, test, ending)
             : declined;
}

// Each of these is a Wait if `flag` is null, and else the Test of that name.

int end_one(MPI_Request* handle, int* flag, MPI_Status* status) {
  if (!may_concern_tutti(1, handle, status) || *handle == host.null_request) return declined;
  Lookout lookout(1, handle, status, 1);
  int code = settle(1, handle, flag, [to = lookout.statuses](RequestList& list) { return list.test(to); });
  if (code == declined)
    code = flag == nullptr ? host.Wait(handle, lookout.statuses) : host.Test(handle, flag, lookout.statuses);
  lookout.look(0, 0, code);
  return code;
}

int end_all(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  if (!may_concern_tutti(count, handles, statuses)) return declined;
  Lookout lookout(count, handles, statuses, count);
  int code = settle(count, handles, flag, [to = lookout.statuses](RequestList& list) { return list.test_all(to); });
  if (code == declined) {
    code = flag == nullptr ? host.Waitall(count, handles, lookout.statuses)
                           : host.Testall(count, handles, flag, lookout.statuses);
  }
  for (int i = 0; i < count; ++i) lookout.look_among(i, i, count, code);
  return lookout.finish(code);
}

int end_any(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  if (!may_concern_tutti(count, handles, index, status)) return declined;
  Lookout lookout(count, handles, status, 1);
  *index = MPI_UNDEFINED;
  int code = settle(count, handles, flag,
                    [index, to = lookout.statuses](RequestList& list) { return list.test_any(*index, to); });
  if (code == declined) {
    code = flag == nullptr ? host.Waitany(count, handles, index, lookout.statuses)
                           : host.Testany(count, handles, index, flag, lookout.statuses);
  }
  if (*index != MPI_UNDEFINED) lookout.look(*index, 0, code);
  return code;
}

int end_some(int count, MPI_Request* handles, int* ended, int* indices, int* flag, MPI_Status* statuses) {
  if (!may_concern_tutti(count, handles, ended, indices, statuses)) return declined;
  Lookout lookout(count, handles, statuses, count);
  *ended = 0;
  int code = settle(count, handles, flag,
                    [=, to = lookout.statuses](RequestList& list) { return list.test_some(*ended, indices, to); });
  if (code == declined)
    code = (flag == nullptr ? host.Waitsome : host.Testsome)(count, handles, ended, indices, lookout.statuses);
  for (int i = 0; i < *ended; ++i) lookout.look_among(indices[i], i, *ended, code);
  return lookout.finish(code);
}

/// Calls `act` on the request behind a handle, if that is Tutti's.
template <class Act>
int with_request(const MPI_Request* handle, Act act) {
  if (!may_concern_tutti(1, handle)) return declined;
  return enter({}, [&](Runtime& state, Fault& fault) {
    const Requests::Turn turn(state.requests);
    Request* request = state.requests.find(*handle);
    if (request == nullptr) return declined;
    const auto refuse = [&] { return (fault = {MPI_ERR_REQUEST, request->comm}).code; };
    return request->state == Request::State::spare ? refuse() : act(state.requests, *request, refuse);
  });
}

}  // namespace

int wait(MPI_Request* handle, MPI_Status* status) { return end_one(handle, nullptr, status); }

int test(MPI_Request* handle, int* flag, MPI_Status* status) {
  return is_valid(flag) ? end_one(handle, flag, status) : declined;
}

int waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  return end_all(count, handles, nullptr, statuses);
}

int testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  return is_valid(flag) ? end_all(count, handles, flag, statuses) : declined;
}

int waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  return end_any(count, handles, index, nullptr, status);
}

int testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  return is_valid(flag) ? end_any(count, handles, index, flag, status) : declined;
}

int waitsome(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses) {
  return end_some(count, handles, ended, indices, nullptr, statuses);
}

int testsome(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses) {
  int any = 0;
  return end_some(count, handles, ended, indices, &any, statuses);
}

int start(MPI_Request* handle) {
  return with_request(handle, [](Requests& requests, Request& request, auto refuse) {
    if (!request.is_persistent || request.is_started()) return refuse();
    requests.start(request, Presence::leaves);
    return MPI_SUCCESS;
  });
}

int startall(int count, MPI_Request* handles) {
  if (!may_concern_tutti(count, handles)) return declined;
  for (int i = 0; devices != nullptr && i < count; ++i) {
    const int code = with_request(&handles[i], [](Requests&, Request& request, auto) {
      if (request.escort && !request.is_started()) request.escort->prepare();
      return MPI_SUCCESS;
    });
    if (code > MPI_SUCCESS) return code;
  }
  for (MPI_Request& handle : std::span(handles, count)) {
    int code = start(&handle);
    if (code == declined) code = host.Start(&handle);
    if (code != MPI_SUCCESS) return code;
  }
  return MPI_SUCCESS;
}

int cancel(MPI_Request* handle) {
  return with_request(handle, [](Requests&, Request& request, auto refuse) {
    if (request.nbc_engine || request.probation) return refuse();
    if (request.escort) return request.escort->cancel();
    return request.receives ? request.receiving.cancel() : request.sending.cancel();
  });
}

int request_free(MPI_Request* handle) {
  if (may_concern_tutti(1, handle)) runtime->requests.small_receives.take(*handle);
  return with_request(handle, [&](Requests& requests, Request& request, auto) {
    requests.release(request);
    *handle = host.null_request;
    return MPI_SUCCESS;
  });
}

int request_get_status(MPI_Request handle, int* flag, MPI_Status* status) {
  if (!may_concern_tutti(1, &handle, flag, status)) return declined;
  return settle(
      1, &handle, flag, [&](RequestList& list) { return list.test(status); }, Ending::keep);
}

int request_get_status_all(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  if (!may_concern_tutti(count, handles, flag, statuses)) return declined;
  return settle(
      count, handles, flag, [&](RequestList& list) { return list.test_all(statuses); }, Ending::keep);
}

int request_get_status_any(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  if (!may_concern_tutti(count, handles, index, flag, status)) return declined;
  *index = MPI_UNDEFINED;
  return settle(
      count, handles, flag, [&](RequestList& list) { return list.test_any(*index, status); }, Ending::keep);
}

int request_get_status_some(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses) {
  if (!may_concern_tutti(count, handles, ended, indices, statuses)) return declined;
  *ended = 0;
  int any = 0;
  const auto test = [&](RequestList& list) { return list.test_some(*ended, indices, statuses); };
  return settle(count, handles, &any, test, Ending::keep);
}

}  // namespace tutti::mpi::calls

int tutti::mpi::test_any_request(MPI_Request& handle, int& flag, MPI_Status& status) {
  const int code = calls::test(&handle, &flag, &status);
  return code != declined ? code : host.Test(&handle, &flag, &status);
}
