#include "mpi/face/requests/stand_ins.hpp"

#include "mpi/face/errors.hpp"
#include "mpi/face/requests/message.hpp"

namespace tutti::mpi {
namespace {

/// Asks the host after requests one by one, and keeps the first error.
struct Inquiry {
  enum class Answer : std::uint8_t { idle, pending, done };

  int code = MPI_SUCCESS;

  /// Only its empty status tells an inactive request from one that is done.
  Answer ask(MPI_Request handle, MPI_Status* statuses, int place) {
    MPI_Status status{};
    int flag = 0;
    const int own_code = host.Request_get_status(handle, &flag, &status);
    if (code == MPI_SUCCESS) code = own_code;
    if (flag == 0) return Answer::pending;
    const bool is_idle = status.MPI_SOURCE == MPI_ANY_SOURCE && status.MPI_TAG == MPI_ANY_TAG;
    if (statuses != MPI_STATUSES_IGNORE) {
      hand_over(status, &statuses[place]);
      // The standard defines all fields of an empty status.
      if (is_idle) statuses[place].MPI_ERROR = MPI_SUCCESS;
    }
    return is_idle ? Answer::idle : Answer::done;
  }
};

/// Tutti serves every valid MPI_Isendrecv itself.
int refuse_arguments() {
  raise_error(MPI_COMM_WORLD, MPI_ERR_ARG, Function::Isendrecv);
  return MPI_ERR_ARG;
}

}  // namespace

int host_status_all(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  if (host.Request_get_status_all != nullptr) return host.Request_get_status_all(count, handles, flag, statuses);
  Inquiry inquiry;
  *flag = 1;
  for (int i = 0; i < count && *flag != 0; ++i)
    *flag = inquiry.ask(handles[i], statuses, i) != Inquiry::Answer::pending;
  return inquiry.code;
}

int host_status_any(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  if (host.Request_get_status_any != nullptr) return host.Request_get_status_any(count, handles, index, flag, status);
  Inquiry inquiry;
  *index = MPI_UNDEFINED;
  *flag = 1;
  for (int i = 0; i < count && *index == MPI_UNDEFINED; ++i) {
    const Inquiry::Answer answer = inquiry.ask(handles[i], MPI_STATUSES_IGNORE, 0);
    if (answer != Inquiry::Answer::idle) *flag = answer == Inquiry::Answer::done;
    if (answer == Inquiry::Answer::done) *index = i;
  }
  if (*flag != 0) inquiry.ask(*index != MPI_UNDEFINED ? handles[*index] : host.null_request, status, 0);
  return inquiry.code;
}

int host_status_some(int count, MPI_Request* handles, int* ended, int* indices, MPI_Status* statuses) {
  if (host.Request_get_status_some != nullptr)
    return host.Request_get_status_some(count, handles, ended, indices, statuses);
  Inquiry inquiry;
  bool has_active = false;
  *ended = 0;
  for (int i = 0; i < count; ++i) {
    const Inquiry::Answer answer = inquiry.ask(handles[i], statuses, *ended);
    has_active |= answer != Inquiry::Answer::idle;
    if (answer == Inquiry::Answer::done) indices[(*ended)++] = i;
  }
  if (!has_active) *ended = MPI_UNDEFINED;
  return inquiry.code;
}

void* stand_in_for(Function function) {
  switch (function) {
    case Function::Request_get_status_all:
      return reinterpret_cast<void*>(host_status_all);
    case Function::Request_get_status_any:
      return reinterpret_cast<void*>(host_status_any);
    case Function::Request_get_status_some:
      return reinterpret_cast<void*>(host_status_some);
    case Function::Isendrecv:
    case Function::Isendrecv_replace:
      return reinterpret_cast<void*>(refuse_arguments);
    case Function::Comm_idup_with_info:
      return reinterpret_cast<void*>(+[](MPI_Comm parent, MPI_Info /*hints*/, MPI_Comm* child, MPI_Request* request) {
        return host.Comm_idup(parent, child, request);
      });
    default:
      return nullptr;
  }
}

}  // namespace tutti::mpi
