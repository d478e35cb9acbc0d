#include "mpi/serve/request_list.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

/// A look at an unfinished request drives the MPI, so a long list need not be gone through each time.
constexpr int most_looks = 8;

}  // namespace

RequestList::RequestList(DecodedCall& call, Handles<RequestHandle> handles, int count)
    : call_(call),
      handles_(handles),
      count_(count),
      statuses_(call.status()),
      keeps_(call.function >= Function::Request_get_status) {
  const Lock lock(runtime->progress);
  for (int index = 0; index < count; ++index) {
    const Request* request = runtime->requests.find(handles[index]);
    if (request != nullptr && request->is_started()) {
      has_ours_ = true;
      (request->operation->needs_polling() ? has_polled_ : has_unpolled_) = true;
    } else if (request == nullptr && handles[index] != abi.null_request) {
      has_native_ = true;
      if (call.function == Function::Waitall) pending_natives_.push_back(index);
    } else {
      has_idle_ = true;
      if (call.function == Function::Waitall) write_empty_status(statuses_ + index);
    }
  }
}

Request* RequestList::started(int index) const {
  Request* request = runtime->requests.find(handles_[index]);
  return request != nullptr && request->is_started() ? request : nullptr;
}

/// The list that `native_call` gets has room for one more request.
template <class NativeCall>
int RequestList::call_with_masked_list(NativeCall native_call) {
  const Handles<RequestHandle> masked = (masked_ ? *masked_ : masked_.emplace(count_ + 1)).view();
  for (int index = 0; index < count_; ++index)
    masked.set(index, runtime->requests.find(handles_[index]) != nullptr ? abi.null_request : handles_[index]);
  const ScopeExit copy_back([&] {
    for (int index = 0; index < count_ && !keeps_; ++index) {
      if (masked[index] != handles_[index] && runtime->requests.find(handles_[index]) == nullptr)
        handles_.set(index, masked[index]);
    }
  });
  return native_call(masked);
}

/// Ends a request that is done, and returns its error code.
int RequestList::retire(int index, Request& request, Statuses status) {
  progress::Operation& operation = *request.operation;
  write_status(operation.completion, status);
  if (keeps_) return success;

  const Result result = operation.completion.result;
  const int own_code = result == Result::ok ? success : call_.defer_error(result, {operation.communicator});
  operation.state = progress::Operation::State::inactive;
  if (!operation.is_persistent) {
    handles_.set(index, abi.null_request);
    runtime->requests.remove(request);
  }
  return own_code;
}

/// For the status at `place`, of the `filled` that the call has so far. The standard has their error fields
/// count only once any has failed, but all MPIs set them, and programs read them.
void RequestList::note_code(int place, int filled, int own_code) {
  if (own_code != success && code == success) {
    code = abi.err_in_status;
    for (int i = 0; i < filled && !statuses_.are_ignored(); ++i) (statuses_ + i).error() = success;
  }
  if (!statuses_.are_ignored()) (statuses_ + place).error() = own_code;
}

bool RequestList::test_one() {
  if (has_native_) {
    int flag = 0;
    code = keeps_ ? native.Request_get_status(handles_[0], &flag, statuses_) : native.Test(handles_, &flag, statuses_);
    return flag != 0 || code != success;
  }
  const Lock lock(runtime->progress);
  Request* request = started(0);
  if (request == nullptr) return write_empty_status(statuses_), true;
  if (!request->operation->test()) return false;
  code = retire(0, *request, statuses_);
  return true;
}

bool RequestList::are_ours_done() {
  const Lock lock(runtime->progress);
  int unfinished = 0;
  for (int index = first_unfinished_; index < count_ && unfinished < most_looks; ++index) {
    const Request* request = started(index);
    unfinished += request != nullptr && !request->operation->test();
    if (unfinished == 0) first_unfinished_ = index + 1;
  }
  return unfinished == 0;
}

bool RequestList::test_all() {
  int flag = 1;
  if (!are_ours_done()) {
    if (!has_native_ || keeps_) return false;
    // A file's request moves only when it is tested, and MPI_Testall ends nothing while one request is pending.
    std::vector<Status> memory(count_ + 1);
    code = call_with_masked_list([&](Handles<RequestHandle> list) {
      list.set(count_, runtime->private_comm->endless_request());
      return native.Testall(count_ + 1, list, &flag, statuses_in(memory));
    });
    if (code == success) return false;
    if (!statuses_.are_ignored()) std::memcpy(statuses_.data(), memory.data(), count_ * abi.status_bytes);
    flag = 0;
  } else if (has_native_ || has_idle_) {
    code = call_with_masked_list([&](Handles<RequestHandle> list) {
      return (keeps_ ? native.Request_get_status_all : native.Testall)(count_, list, &flag, statuses_);
    });
    if (flag == 0 && code == success) return false;
  }

  const Lock lock(runtime->progress);
  is_cut_short_ = flag == 0;
  for (int index = 0; index < count_; ++index) {
    if (Request* request = started(index))
      note_code(index, count_, is_cut_short_ ? abi.err_pending : retire(index, *request, statuses_ + index));
  }
  return true;
}

/// MPICH's MPI_Testall fails on requests that its MPI_Waitall and MPI_Test take, such as those of files.
void RequestList::test_natives_one_by_one() {
  for (int looks = 0; looks < most_looks && looks < std::ssize(pending_natives_);) {
    int& index = pending_natives_[next_native_ %= pending_natives_.size()];
    int flag = 0;
    const int own_code = native.Test(handles_ + index, &flag, statuses_ + index);
    if (own_code != success) native_errors_.emplace_back(index, own_code);
    if (flag == 0 && own_code == success) {
      ++looks;
      ++next_native_;
    } else {
      if (own_code == success) note_code(index, count_, success);
      index = pending_natives_.back();
      pending_natives_.pop_back();
    }
  }
}

bool RequestList::wait_all() {
  const bool ours_are_done = are_ours_done();
  test_natives_one_by_one();
  if (!ours_are_done || !pending_natives_.empty()) return false;

  for (const auto& [index, own_code] : native_errors_) note_code(index, count_, own_code);
  const Lock lock(runtime->progress);
  for (int index = 0; index < count_; ++index) {
    if (Request* request = started(index)) note_code(index, count_, retire(index, *request, statuses_ + index));
  }
  return true;
}

bool RequestList::test_any(int& index) {
  index = abi.undefined;
  for (int each = 0; each < count_ && has_ours_; ++each) {
    const Lock lock(runtime->progress);
    Request* request = started(each);
    if (request == nullptr || !request->operation->test()) continue;
    code = retire(index = each, *request, statuses_);
    return true;
  }
  if (has_ours_ && !has_native_) return false;
  int flag = 0;
  code = call_with_masked_list([&](Handles<RequestHandle> list) {
    return (keeps_ ? native.Request_get_status_any : native.Testany)(count_, list, &index, &flag, statuses_);
  });
  return code != success || (flag != 0 && (index != abi.undefined || !has_ours_));
}

bool RequestList::test_some(int& ended, int* indices) {
  ended = 0;
  if (has_native_ || !has_ours_) {
    code = call_with_masked_list([&](Handles<RequestHandle> list) {
      return (keeps_ ? native.Request_get_status_some : native.Testsome)(count_, list, &ended, indices, statuses_);
    });
  }
  if (has_ours_ && ended == abi.undefined) ended = 0;

  const Lock lock(runtime->progress);
  for (int index = 0; index < count_ && has_ours_; ++index) {
    Request* request = started(index);
    if (request == nullptr || !request->operation->test()) continue;
    note_code(ended, ended, retire(index, *request, statuses_ + ended));
    indices[ended++] = index;
  }
  return ended != 0 || code != success;
}

bool RequestList::test() {
  const Signature& at = call_.signature;
  if (at.incount < 0) return test_one();
  if (at.outcount >= 0) return test_some(*call_.pointer<int>(at.outcount), call_.pointer<int>(at.indices));
  if (at.indices >= 0) return test_any(*call_.pointer<int>(at.indices));
  return at.mode == Mode::blocking ? wait_all() : test_all();
}

}  // namespace tutti::mpi
