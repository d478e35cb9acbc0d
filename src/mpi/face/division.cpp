#include "mpi/face/division.hpp"

#include <utility>

#include "mpi/face/observed/operands.hpp"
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

Division::Division(Function function, MPI_Comm parent)
    : function_(function), parent_(parent), outer_(std::exchange(innermost, this)) {}

Division::~Division() { innermost = outer_; }

void Division::finish(int code, int colour, MPI_Comm child) const {
  // One binding's function may call another's.
  if (runtime == nullptr || (outer_ != nullptr && outer_->parent_ == parent_) || is_bad_argument(code)) return;
  if (code != MPI_SUCCESS && is_revoked(parent_)) return;
  try {
    runtime->communicators.note_child(parent_, child);
    runtime->communicators.divide(parent_, colour, child);
    return;
  } catch (const std::exception& exception) {
    code = error_class_of(exception);
  }
  raise_error(parent_, code, function_);
}

int construct(const Target& target, const Words& words) {
  if (runtime == nullptr) return target(words);
  const Operands operands(target.form, words);
  const MPI_Comm parent = operands.comm(0);
  const int result_at = rules[static_cast<std::size_t>(target.function)].arguments - 1;
  if (!operands.are_references() && words[result_at] != 0) *operands.get<MPI_Comm*>(result_at) = host.null_comm;
  const int code = code_of(target, words, target);
  if (code == MPI_SUCCESS && words[result_at] != 0)
    runtime->communicators.note_child(parent, operands.comm_behind(result_at));
  return code;
}

}  // namespace tutti::mpi
