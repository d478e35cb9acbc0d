#include "native/request.hpp"

namespace tutti::mpi {

void read_status(Statuses status, progress::Completion& completion) {
  int is_cancelled = 0;
  Count bytes = 0;
  native.Test_cancelled(status, &is_cancelled);
  native.Get_elements_x(status, abi.byte_type, &bytes);
  completion.is_cancelled = is_cancelled != 0;
  completion.has_message = true;
  completion.source = status.source();
  completion.tag = status.tag();
  completion.bytes = std::max<Count>(bytes, 0);
}

void learn_statuses() {
  const progress::Completion example{.has_message = true, .source = 1, .tag = 2, .bytes = 0x0506'0708'090a};
  Status by_mpi;
  Status own;
  write_status_by_mpi(example, &by_mpi);
  native.has_known_statuses = true;
  write_status(example, &own);
  native.has_known_statuses = own.words == by_mpi.words;
}

void write_status_by_mpi(const progress::Completion& completion, Statuses status) {
  static const Status empty = [] {
    Status made;
    RequestHandle none = abi.null_request;
    native.Wait(&none, &made);
    return made;
  }();
  status.assign(empty);
  if (completion.is_cancelled) native.Status_set_cancelled(status, 1);
  if (!completion.has_message) return;
  status.source() = completion.source;
  status.tag() = completion.tag;
  native.Status_set_elements_x(status, abi.byte_type, static_cast<Count>(completion.bytes));
}

NativeOperation::NativeOperation(RequestHandle request, bool persistent) : request_(request) {
  is_persistent = persistent;
  if (!persistent) activate();
}

bool NativeOperation::advance() {
  if (completion.result != Result::ok) return true;
  Status status;
  int done = 0;
  if (completion.take(result_of(native.Test(&request_, &done, &status))) && done == 0) return false;
  read_status(&status, completion);
  return true;
}

}  // namespace tutti::mpi
