#include "mpi/face/errors.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "base/log.hpp"
#include "mpi/face/observed/catalogue.hpp"

namespace tutti::mpi {
namespace {

struct FatalError {
  MPI_Comm comm{};
  int code = MPI_SUCCESS;
};

constinit thread_local FatalError pending_fatal_error;

/// MPI_ERRORS_ARE_FATAL, or MPI_ERRORS_ABORT, which an older mpi.h lacks.
bool is_fatal(MPI_Errhandler handler) {
#if defined(OPEN_MPI)
  return handler == MPI_ERRORS_ARE_FATAL || handler == OMPI_PREDEFINED_GLOBAL(MPI_Errhandler, ompi_mpi_errors_abort);
#elif defined(TUTTI_STANDARD_ABI)
  // The MPIs number the three predefined handlers in different orders.
  const auto number = reinterpret_cast<std::uintptr_t>(handler);
  return number >= 0x141 && number <= 0x143 && handler != errors_return();
#else
  return handler == MPI_ERRORS_ARE_FATAL || handler == 0x54000003;
#endif
}

}  // namespace

void raise_error(MPI_Comm comm, int code) {
  MPI_Errhandler handler{};
  // The MPI has reported an invalid communicator by now.
  if (host.Comm_get_errhandler(comm, &handler) != MPI_SUCCESS || handler == MPI_Errhandler{}) return;
  const bool aborts = is_fatal(handler);
  host.Errhandler_free(&handler);
  if (aborts) {
    pending_fatal_error = {comm, code};
  } else {
    host.Comm_call_errhandler(comm, code);
  }
}

void raise_error(MPI_Comm comm, int code, Function function) {
  raise_error(comm, code);
  abort_if_fatal(function);
}

void abort_job(MPI_Comm comm, int status) {
  // Hydra drops what is still in the pipe when it hears of an abort.
  using namespace std::chrono_literals;
  int unread = 0;
  for (int tries = 0; tries < 1000 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ++tries)
    std::this_thread::sleep_for(1ms);
  host.Abort(comm, status);
}

void abort_if_fatal(Function function) {
  const auto [comm, code] = std::exchange(pending_fatal_error, {});
  if (code == MPI_SUCCESS) return;
  char cause[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  int rank = 0;
  host.Error_string(code, cause, &length);
  host.Comm_rank(MPI_COMM_WORLD, &rank);
  say(std::string(function_names[static_cast<std::size_t>(function)]) + " failed on rank " + std::to_string(rank) +
      " of the job: " + cause);
  abort_job(comm, code);
}

}  // namespace tutti::mpi
