#include "mpi/face/serve.hpp"

#include <new>

#include "base/log.hpp"

namespace tutti::mpi {

int decline(Collective collective, Refusal reason) {
  if (runtime->settings.summary) {
    runtime->refusals[index_of(collective)][static_cast<std::size_t>(reason)].fetch_add(1, std::memory_order_relaxed);
  }
  return declined;
}

int error_class_of(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return MPI_ERR_NO_MEM;
  say(exception.what());
  return MPI_ERR_INTERN;
}

bool host_forbids_aliasing(Collective collective, const Call& call) {
  const bool several_elements = call.send.first.bytes > call.reduction.element_bytes;
  const bool checked =
      is_open_mpi ? collective == Collective::reduce || (collective == Collective::allreduce && several_elements)
                  : collective != Collective::alltoallv && collective != Collective::alltoallw;
  return checked && runtime->private_comm->checks_aliasing();
}

}  // namespace tutti::mpi
