#include "mpi/face/requests/request_list.hpp"

#include "mpi/face/requests/stand_ins.hpp"

namespace tutti::mpi {

RequestList::RequestList(Requests& requests, std::span<MPI_Request> handles, Ending ending, Fault& fault)
    : requests_(requests), handles_(handles), keeps_(ending == Ending::keep), fault_(fault) {
  for (const MPI_Request handle : handles) {
    const Request* request = requests.find(handle);
    const bool is_ours = request != nullptr && request->is_started();
    has_ours_ |= is_ours;
    has_messages_ |= is_ours && !request->nbc_engine;
    has_collectives_ |= is_ours && request->nbc_engine;
    has_hosts_ |= request == nullptr && handle != host.null_request;
    has_idle_ |= !is_ours;
  }
}

Request* RequestList::started(std::size_t index) const {
  Request* request = requests_.find(handles_[index]);
  return request != nullptr && request->is_started() ? request : nullptr;
}

int RequestList::retire(std::size_t index, Request& request, MPI_Status* status) {
  if (keeps_) {
    hand_over(request.outcome.status, status);
    return MPI_SUCCESS;
  }
  if (!request.is_persistent) handles_[index] = host.null_request;
  return requests_.retire(request, status, fault_);
}

/// Its status goes to `place`, of the `filled` that the call has so far. Their error fields count once any has failed.
void RequestList::retire_among(std::size_t index, Request& request, MPI_Status* statuses, int place, int filled) {
  const bool wants_statuses = statuses != MPI_STATUSES_IGNORE;
  const int own_code = retire(index, request, wants_statuses ? &statuses[place] : MPI_STATUS_IGNORE);
  if (own_code != MPI_SUCCESS && code == MPI_SUCCESS) {
    code = MPI_ERR_IN_STATUS;
    for (int i = 0; wants_statuses && i < filled; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
  }
  if (wants_statuses && code != MPI_SUCCESS) statuses[place].MPI_ERROR = own_code;
}

bool RequestList::test(MPI_Status* status) {
  if (Request* request = started(0)) {
    if (!requests_.advance(*request)) return false;
    code = retire(0, *request, status);
    return true;
  }
  int flag = 0;
  code = keeps_ ? host.Request_get_status(handles_[0], &flag, status) : host.Test(handles_.data(), &flag, status);
  return flag != 0 || code != MPI_SUCCESS;
}

/// Polls the host's requests while some of Tutti's are unfinished. A failure ends the call and leaves those pending.
bool RequestList::has_host_failed(MPI_Status* statuses) {
  code = requests_.poll_without_ending(handles_, statuses);
  for (int i = 0; code != MPI_SUCCESS && statuses != MPI_STATUSES_IGNORE && i < size(); ++i) {
    if (started(i) != nullptr) statuses[i].MPI_ERROR = MPI_ERR_PENDING;
  }
  return code != MPI_SUCCESS;
}

bool RequestList::test_all(MPI_Status* statuses) {
  // A look at one that is unfinished drives the host, so a long list need not be gone through each time.
  constexpr int most_looks = 8;
  int unfinished = 0;
  for (std::size_t i = first_unfinished_; i < handles_.size() && unfinished < most_looks; ++i) {
    Request* request = started(i);
    unfinished += request != nullptr && !requests_.advance(*request);
    if (unfinished == 0) first_unfinished_ = i + 1;
  }
  if (unfinished > 0) return has_hosts_ && !keeps_ && has_host_failed(statuses);

  int flag = 1;
  if (has_idle_) code = (keeps_ ? host_status_all : host.Testall)(size(), handles_.data(), &flag, statuses);
  if (flag == 0 && code == MPI_SUCCESS) return false;
  for (int i = 0; i < size(); ++i) {
    if (Request* request = started(i)) retire_among(i, *request, statuses, i, size());
  }
  return true;
}

bool RequestList::test_any(int& index, MPI_Status* status) {
  for (int i = 0; i < size(); ++i) {
    Request* request = started(i);
    if (request == nullptr || !requests_.advance(*request)) continue;
    code = retire(index = i, *request, status);
    return true;
  }
  int flag = 0;
  index = MPI_UNDEFINED;
  if (has_hosts_ || !has_ours_)
    code = (keeps_ ? host_status_any : host.Testany)(size(), handles_.data(), &index, &flag, status);
  return code != MPI_SUCCESS || (flag != 0 && (index != MPI_UNDEFINED || !has_ours_));
}

bool RequestList::test_some(int& ended, int* indices, MPI_Status* statuses) {
  ended = 0;
  if (has_hosts_ || !has_ours_)
    code = (keeps_ ? host_status_some : host.Testsome)(size(), handles_.data(), &ended, indices, statuses);
  if (has_ours_ && ended == MPI_UNDEFINED) ended = 0;
  for (int i = 0; i < size(); ++i) {
    Request* request = started(i);
    if (request == nullptr || !requests_.advance(*request)) continue;
    retire_among(i, *request, statuses, ended, ended);
    indices[ended++] = i;
  }
  return ended != 0 || code != MPI_SUCCESS;
}

}  // namespace tutti::mpi
