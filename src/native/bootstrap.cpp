#include "native/bootstrap.hpp"

#include <chrono>
#include <utility>

#include "base/log.hpp"
#include "base/waiter.hpp"
#include "native/errors.hpp"

namespace tutti::mpi {
namespace {

int ask(int (*question)(CommHandle, int*), CommHandle comm) {
  int answer = 0;
  require(question(comm, &answer), "a query of a communicator");
  return answer;
}

}  // namespace

NativeBootstrap::NativeBootstrap(CommHandle comm)
    : Bootstrap(ask(native.Comm_rank, comm), ask(native.Comm_size, comm)), comm_(comm) {}

void NativeBootstrap::await(RequestHandle request, const std::function<void()>& meanwhile) {
  Waiter({.oversubscribed = true, .sleeps = false}).until([&] {
    if (meanwhile) meanwhile();
    return has_ended(request);
  });
}

void NativeBootstrap::finish(RequestHandle request) {
  if (on_delay == OnDelay::wait) return await(request, meanwhile);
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
    if (has_warned && on_delay == OnDelay::warn) return;
    const std::string cause =
        on_delay == OnDelay::warn
            ? "are late, run without Tutti, or wait for it on a session's communicator; still waiting"
            : "seem to run without Tutti; put `tutti exec` before every program of the job, or before none";
    say("rank " + std::to_string(rank()) + " has waited " + std::to_string(waited / 1s) +
        " s in MPI_Init for ranks that " + cause + (has_warned ? "; aborting" : ""));
    if (std::exchange(has_warned, true)) abort_job(comm_, 1);
  });
}

void NativeBootstrap::maximize(std::span<std::int64_t> values) {
  RequestHandle request{};
  const int count = static_cast<int>(values.size());
  require(native.Iallreduce(abi.in_place, values.data(), count, abi.int64_type, abi.op(Operator::max), comm_, &request),
          "MPI_Iallreduce");
  finish(request);
}

void NativeBootstrap::broadcast_bytes(void* data, std::size_t bytes) {
  RequestHandle request{};
  require(native.Ibcast(data, static_cast<int>(bytes), abi.byte_type, 0, comm_, &request), "MPI_Ibcast");
  finish(request);
}

void NativeBootstrap::allgather_bytes(const void* mine, void* all, std::size_t bytes) {
  const TypeHandle byte = abi.byte_type;
  const int count = static_cast<int>(bytes);
  // Open MPI starts the later rounds of a pending MPI_Comm_idup whenever it gets to them, and would match them with a
  // nonblocking collective of ours. The standard ABI may have it underneath.
  if (abi.is_open_mpi || abi.is_standard)
    return require(native.Allgather(mine, count, byte, all, count, byte, comm_), "MPI_Allgather");
  RequestHandle request{};
  require(native.Iallgather(mine, count, byte, all, count, byte, comm_, &request), "MPI_Iallgather");
  finish(request);
}

}  // namespace tutti::mpi
