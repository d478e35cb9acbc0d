#include "mpi/face/host_aggregator.hpp"

#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {

Aggregator::Bid HostAggregator::bid(Position /*position*/, double busyness) {
  const std::scoped_lock lock(budget_.mutex);
  if (holds_context_ && budget_.turned_away > 2 * busyness) {
    budget_.turned_away = 0;
    return {.objects = 1};
  }
  // One that has been turned away counts for less each time, in case it has ended.
  if (holds_context_) budget_.turned_away *= 0.9;
  if (!holds_context_ && budget_.free_contexts == 0) {
    budget_.turned_away = std::max(budget_.turned_away, busyness);
    return {.objects = 1};
  }
  if (!std::exchange(holds_context_, true)) --budget_.free_contexts;
  return {.limits = {256 * kib, 4}};
}

bool HostAggregator::join(Position position, std::uint64_t /*ticket*/) {
  member_ = position.member;
  require(host.Comm_split(comm_, member_ >= 0 ? 0 : MPI_UNDEFINED, member_, &members_), "MPI_Comm_split");
  return true;
}

void HostAggregator::leave() {
  if (members_ != host.null_comm) host.Comm_free(&members_);
  const std::scoped_lock lock(budget_.mutex);
  if (std::exchange(holds_context_, false)) ++budget_.free_contexts;
}

void HostAggregator::start(const Piece& piece) {
  const auto& [op, type, element_bytes] = network_.operands;
  const auto count = static_cast<int>(piece.data.size() / piece.reduction->element_bytes);
  void* data = piece.data.data();
  MPI_Request& request = pending_.emplace_back(host.null_request);
  // Some hosts give only their blocking collectives to the switches.
  if (!piece.is_first || !piece.is_last)
    return require(host.Iallreduce(MPI_IN_PLACE, data, count, type, op, members_, &request), "MPI_Iallreduce");
  if (piece.collective == Collective::barrier) return require(host.Barrier(members_), "MPI_Barrier");
  if (piece.collective == Collective::allreduce)
    return require(host.Allreduce(MPI_IN_PLACE, data, count, type, op, members_), "MPI_Allreduce");
  const std::vector<std::byte> operand(piece.data.begin(), piece.data.end());
  require(host.Reduce(operand.data(), data, count, type, op, piece.root, members_), "MPI_Reduce");
}

bool HostAggregator::finish() {
  const MPI_Request request = pending_.front();
  pending_.pop_front();
  if (request != host.null_request) HostBootstrap::await(request, [] { runtime->requests.pass_time(); });
  return true;
}

}  // namespace tutti::mpi
