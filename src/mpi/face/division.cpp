#include "mpi/face/division.hpp"

#include <utility>

#include "mpi/face/serve.hpp"

namespace tutti::mpi {
namespace {

thread_local const Division* innermost = nullptr;

/// The host refuses these before it meets the other ranks. After any other failure, such as that of one rank's copy
/// callback, they may have succeeded and be waiting for this one.
bool is_bad_argument(int code) {
  const int error_class = class_of(code);
  return error_class == MPI_ERR_COMM || error_class == MPI_ERR_ARG;
}

}  // namespace

Division::Division(MPI_Comm parent) : parent_(parent), outer_(std::exchange(innermost, this)) {}

Division::~Division() { innermost = outer_; }

void Division::finish(int code, int colour, MPI_Comm child) const {
  // One binding's function may call another's.
  if (runtime == nullptr || (outer_ != nullptr && outer_->parent_ == parent_) || is_bad_argument(code)) return;
  if (code != MPI_SUCCESS && is_revoked(parent_)) return;
  try {
    runtime->communicators.divide(parent_, colour, child);
    return;
  } catch (const std::exception& exception) {
    code = error_class_of(exception);
  }
  host.Comm_call_errhandler(parent_, code);
}

}  // namespace tutti::mpi
