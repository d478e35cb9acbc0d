#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {
namespace {

void poll_mpi() {
  runtime->private_comm->poll();
  if (runtime->poll_checker != nullptr) [[unlikely]]
    runtime->poll_checker();
}

/// What a rank does now and then while it waits in a blocking collective.
void poll_all() {
  poll_mpi();
  runtime->progress.work_while_idle();
}

bool mpi_refuses_short_broadcasts() {
  static const bool refuses = [] {
    const std::string version = library_version();
    // Either may have been built without its checks.
    return (version.starts_with("MPICH") || version.starts_with("MVAPICH")) &&
           runtime->private_comm->checks_aliasing(Collective::allreduce);
  }();
  return refuses;
}

}  // namespace

Runtime::Runtime(Settings agreed, Tuning tuning, std::unique_ptr<NodeMap> node_map)
    : settings(std::move(agreed)),
      private_comm(std::in_place),
      engine(settings, std::move(tuning), std::move(node_map), poll_all),
      datatypes(choose_simd(settings.simd), *private_comm, settings.check || settings.tolerance > 0),
      communicators(engine, settings),
      progress(has_threads_in_mpi(), poll_mpi) {}

CommHandle comm_for_errors(CommHandle comm) {
  const bool is_alive =
      runtime->communicators.knows(comm) || (runtime->message_comms && runtime->message_comms->is_alive(comm));
  return is_alive ? comm : abi.comm_world;
}

int error_code_of(Result result) {
  if (result >= Result::ok) return static_cast<int>(result);
  return result == Result::underfilled && !mpi_refuses_short_broadcasts() ? success : abi.error_class(result);
}

}  // namespace tutti::mpi
