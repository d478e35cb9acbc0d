#include "mpi/face/widened.hpp"

#include <map>
#include <mutex>

#include "mpi/face/neighbours.hpp"

namespace tutti::mpi {

int Narrower::prepare(Shape::Kind kind, MPI_Comm comm, int root) {
  using enum Shape::Kind;
  if (kind == message) return MPI_SUCCESS;
  is_scatter_ = kind == scatter;
  int is_inter = 0;
  if (const int code = host.Comm_test_inter(comm, &is_inter); code != MPI_SUCCESS) return code;
  if (kind == neighbourhood) {
    const Neighbours neighbours(comm);
    send_.length = static_cast<int>(neighbours.destinations.size());
    receive_.length = static_cast<int>(neighbours.sources.size());
    return MPI_SUCCESS;
  }
  (is_inter != 0 && kind != reduce_scatter ? host.Comm_remote_size : host.Comm_size)(comm, &send_.length);
  receive_.length = send_.length;
  if (kind == gather || kind == scatter) {
    int rank = MPI_ROOT;
    if (is_inter == 0) host.Comm_rank(comm, &rank);
    (kind == gather ? receive_ : send_).is_significant = root == rank;
    (kind == gather ? send_ : receive_).is_significant = root != MPI_ROOT && root != MPI_PROC_NULL;
  }
  return MPI_SUCCESS;
}

void Narrower::keep_for(MPI_Request request) {
  static std::mutex mutex;
  static std::map<MPI_Request, decltype(arrays_)> kept;
  const std::lock_guard lock(mutex);
  if (!arrays_.empty()) kept[request] = std::move(arrays_);
}

}  // namespace tutti::mpi
