#include "native/errors.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/log.hpp"

namespace tutti::mpi {

Result result_of(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return Result::no_memory;
  say(exception.what());
  const auto* error = dynamic_cast<const Error*>(&exception);
  return error != nullptr ? error->result : Result::internal;
}

void raise_error(CommHandle comm, int code, const char* function) {
  ErrhandlerHandle handler;
  // The MPI has reported an invalid communicator by now.
  if (native.Comm_get_errhandler(comm, &handler) != success || handler == ErrhandlerHandle()) return;
  const bool is_fatal = std::ranges::count(abi.fatal_handlers, handler) > 0 && handler != errors_return();
  native.Errhandler_free(&handler);
  if (!is_fatal) {
    native.Comm_call_errhandler(comm, code);
    return;
  }

  char cause[most_text_bytes] = {};
  int length = 0;
  int rank = 0;
  native.Error_string(code, cause, &length);
  native.Comm_rank(abi.comm_world, &rank);
  say(std::string(function) + " failed on rank " + std::to_string(rank) + " of the job: " + cause);
  abort_job(comm, code);
}

void abort_job(CommHandle comm, int status) {
  // Hydra drops what is still in the pipe when it hears of an abort.
  using namespace std::chrono_literals;
  int unread = 0;
  for (int tries = 0; tries < 1000 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ++tries)
    std::this_thread::sleep_for(1ms);
  native.Abort(comm, status);
  // MPICH 5 may return while its launcher ends the job, and the program must not go on with a failed call's buffers.
  std::_Exit(status);
}

}  // namespace tutti::mpi
