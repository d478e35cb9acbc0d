#include "mpi/face/requests/entry.hpp"

namespace tutti::mpi {

void report(const Fault& fault) {
  const bool is_alive = runtime != nullptr && runtime->communicators.knows(fault.comm);
  raise_error(is_alive ? fault.comm : MPI_COMM_WORLD, fault.code);
}

int complete(Requests& requests, Request& request, MPI_Status* status, Fault& fault) {
  int code = MPI_SUCCESS;
  requests.wait_until(false, [&] {
    if (!requests.advance(request)) return false;
    code = requests.retire(request, status, fault);
    return true;
  });
  return code;
}

}  // namespace tutti::mpi
