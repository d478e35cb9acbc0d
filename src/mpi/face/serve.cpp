#include "mpi/face/serve.hpp"

#include <new>
#include <string>

#include "base/log.hpp"
#include "mpi/face/gpu/hooks.hpp"
#include "mpi/face/profile/hooks.hpp"

namespace tutti::mpi {
namespace {

void warn_of_other_bits(CallKind kind, Refusal reason) {
  const auto collective = static_cast<Collective>(static_cast<std::size_t>(kind) % collective_count);
  static std::atomic<bool> has_warned = false;
  if (kind == neighbourhood_kind || !is_reduction(collective) || reason == Refusal::alone || has_warned.exchange(true))
    return;
  say(name_of_kind(kind) + " goes to the MPI (" + std::string(refusal_texts[static_cast<std::size_t>(reason)]) +
      "), so its bits may depend on where the ranks run");
}

}  // namespace

void count_call(CallKind kind, Refusal reason) {
  if (profiler != nullptr) note_refusal(reason);
  if (runtime->settings.summary)
    runtime->calls[static_cast<std::size_t>(kind)][static_cast<std::size_t>(reason)].fetch_add(
        1, std::memory_order_relaxed);
}

int decline(CallKind kind, Refusal reason) {
  count_call(kind, reason);
  if (devices != nullptr) fill_staging_buffers();
  if (runtime->settings.reproducible) warn_of_other_bits(kind, reason);
  return declined;
}

int error_class_of(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return MPI_ERR_NO_MEM;
  say(exception.what());
  return dynamic_cast<const Mismatch*>(&exception) != nullptr ? MPI_ERR_OTHER : MPI_ERR_INTERN;
}

int error_class_of(tutti::Result status) {
  if (status != tutti::Result::underfilled) return MPI_ERR_TRUNCATE;
  static const bool host_objects = [] {
    const std::string version = library_version();
    // Either may have been built without its checks.
    return (version.starts_with("MPICH") || version.starts_with("MVAPICH")) &&
           runtime->private_comm->checks_aliasing(Collective::allreduce);
  }();
  if (host_objects) return MPI_ERR_OTHER;
  return MPI_SUCCESS;
}

int error_class_of(const NbcEngine& nbc_engine, const NbcTask& task) {
  return task.other_call ? error_class_of(Mismatch({nbc_engine.rank(), task.fingerprint}, *task.other_call, true))
                         : error_class_of(task.status);
}

bool host_forbids_aliasing(Collective collective, const Call& call, bool counts_are_shared) {
  const bool is_single = call.send.first.bytes <= call.reduction.element_bytes;
  if (is_open_mpi && collective == Collective::allreduce && is_single) return false;
  if ((collective == Collective::alltoallv || collective == Collective::alltoallw) && !counts_are_shared) return false;
  return runtime->private_comm->checks_aliasing(collective);
}

}  // namespace tutti::mpi
