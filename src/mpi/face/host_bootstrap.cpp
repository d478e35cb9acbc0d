#include "mpi/face/host_bootstrap.hpp"

#include <chrono>
#include <utility>

#include "base/log.hpp"
#include "base/waiter.hpp"
#include "mpi/face/errors.hpp"

namespace tutti::mpi {
namespace {

int ask(decltype(&PMPI_Comm_rank) question, MPI_Comm comm) {
  int answer = 0;
  require(question(comm, &answer), "a query of a communicator");
  return answer;
}

}  // namespace

HostBootstrap::HostBootstrap(MPI_Comm comm)
    : Bootstrap(ask(host.Comm_rank, comm), ask(host.Comm_size, comm)), comm_(comm) {}

void HostBootstrap::await(MPI_Request request, const std::function<void()>& meanwhile) {
  Waiter({.oversubscribed = true, .sleeps = false}).until([&] {
    if (meanwhile) meanwhile();
    return has_ended(request);
  });
}

void HostBootstrap::finish(MPI_Request request) {
  if (!expects_all_soon) return await(request, meanwhile);
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  // The first exchange of a large job also makes its connections.
  const auto warning_time = 5s + size() * 1ms;
  const auto abort_time = 12 * warning_time;
  bool has_warned = false;
  await(request, [&] {
    if (meanwhile) meanwhile();
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < (has_warned ? abort_time : warning_time)) return;
    say("rank " + std::to_string(rank()) + " has waited " + std::to_string(waited / 1s) +
        " s in MPI_Init for ranks that seem to run without Tutti; put `tutti exec` before every program of the job, or "
        "before none" +
        (has_warned ? "; aborting" : ""));
    if (std::exchange(has_warned, true)) abort_job(comm_, 1);
  });
}

void HostBootstrap::maximize(std::span<std::int64_t> values) {
  MPI_Request request{};
  const int count = static_cast<int>(values.size());
  require(host.Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_INT64_T, MPI_MAX, comm_, &request), "MPI_Iallreduce");
  finish(request);
}

void HostBootstrap::broadcast_bytes(void* data, std::size_t bytes) {
  MPI_Request request{};
  require(host.Ibcast(data, static_cast<int>(bytes), MPI_BYTE, 0, comm_, &request), "MPI_Ibcast");
  finish(request);
}

void HostBootstrap::allgather_bytes(const void* mine, void* all, std::size_t bytes) {
  const MPI_Datatype byte = host.byte_type;
  const int count = static_cast<int>(bytes);
  // Open MPI starts the later rounds of a pending MPI_Comm_idup whenever it gets to them, and would match them with a
  // nonblocking collective of ours. The standard ABI may have it underneath.
  if constexpr (is_open_mpi || is_standard_abi)
    return require(host.Allgather(mine, count, byte, all, count, byte, comm_), "MPI_Allgather");
  MPI_Request request{};
  require(host.Iallgather(mine, count, byte, all, count, byte, comm_, &request), "MPI_Iallgather");
  finish(request);
}

}  // namespace tutti::mpi
