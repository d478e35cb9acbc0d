#include "native/aggregator.hpp"

#include "base/arithmetic.hpp"
#include "native/bootstrap.hpp"

namespace tutti::mpi {

Aggregator::Bid NativeAggregator::bid(Position /*position*/, double busyness) {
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

bool NativeAggregator::join(Position position, std::uint64_t /*ticket*/) {
  member_ = position.member;
  require(native.Comm_split(comm_, member_ >= 0 ? 0 : abi.undefined, member_, &members_), "MPI_Comm_split");
  return true;
}

void NativeAggregator::leave() {
  if (members_ != abi.null_comm) native.Comm_free(&members_);
  const std::scoped_lock lock(budget_.mutex);
  if (std::exchange(holds_context_, false)) ++budget_.free_contexts;
}

void NativeAggregator::start(const Piece& piece) {
  const auto& [op, type, element_bytes] = network_.operands;
  const auto count = static_cast<int>(piece.data.size() / piece.reduction->element_bytes);
  void* data = piece.data.data();
  RequestHandle& request = pending_.emplace_back(abi.null_request);
  // Some MPIs give only their blocking collectives to the switches.
  if (!piece.is_first || !piece.is_last)
    return require(native.Iallreduce(abi.in_place, data, count, type, op, members_, &request), "MPI_Iallreduce");
  if (piece.collective == Collective::barrier) return require(native.Barrier(members_), "MPI_Barrier");
  if (piece.collective == Collective::allreduce)
    return require(native.Allreduce(abi.in_place, data, count, type, op, members_), "MPI_Allreduce");
  const std::vector<std::byte> operand(piece.data.begin(), piece.data.end());
  require(native.Reduce(operand.data(), data, count, type, op, piece.root, members_), "MPI_Reduce");
}

bool NativeAggregator::finish() {
  const RequestHandle request = pending_.front();
  pending_.pop_front();
  if (request != abi.null_request) NativeBootstrap::await(request, while_waiting_);
  return true;
}

}  // namespace tutti::mpi
