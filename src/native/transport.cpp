#include "native/transport.hpp"

#include "base/assert.hpp"
#include "native/request.hpp"

namespace tutti::mpi {

void NativeTransport::abandon() {
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    RequestHandle request = requests_.view()[i];
    if (request != abi.null_request && !pending_[i].is_send) native.Cancel(&request);
    discard(request);
  }
  pending_.clear();
}

void NativeTransport::add(int code, RequestHandle request, Pending pending) {
  require(code, "a transfer between nodes");
  requests_.reserve(pending_.size() + 1);
  requests_.view().set(pending_.size(), request);
  pending_.push_back(pending);
}

void NativeTransport::send(const Transfer& transfer) {
  const auto& [peer, tag, data, id, is_synchronous] = transfer;
  RequestHandle request;
  const int code = (is_synchronous ? native.Issend : native.Isend)(data.data(), narrow<int>(data.size()), abi.byte_type,
                                                                   peer, tag, world_, &request);
  add(code, request, {transfer, true});
}

void NativeTransport::receive(const Transfer& transfer) {
  const auto& [peer, tag, data, id, is_synchronous] = transfer;
  RequestHandle request;
  const auto bytes = narrow<int>(data.size());
  MessageHandle probed = std::exchange(probed_, abi.null_message);
  const int code = probed != abi.null_message
                       ? native.Imrecv(data.data(), bytes, abi.byte_type, &probed, &request)
                       : native.Irecv(data.data(), bytes, abi.byte_type, peer == any_rank ? abi.any_source : peer, tag,
                                      world_, &request);
  add(code, request, {transfer, false});
}

void NativeTransport::poll(FunctionRef<void(const Completion&)> completed) {
  if (pending_.empty()) return;
  indices_.resize(pending_.size());
  statuses_.resize(pending_.size());
  const Handles<RequestHandle> requests = requests_.view();
  int count = 0;
  const int code =
      native.Testsome(narrow<int>(pending_.size()), requests, &count, indices_.data(), statuses_in(statuses_));
  if (class_of(code) != abi.err_in_status) require(code, "MPI_Testsome");
  if (count <= 0) return;

  for (int i = 0; i < count; ++i) {
    const auto& [transfer, is_send] = pending_[indices_[i]];
    const Statuses status = statuses_in(statuses_) + i;
    const int error_class = code == success ? code : class_of(status.error());
    if (error_class != success && error_class != abi.err_truncate) require(status.error(), "a transfer between nodes");
    int bytes = narrow<int>(transfer.data.size());
    if (!is_send) native.Get_count(status, abi.byte_type, &bytes);
    const std::size_t length = error_class == success ? bytes : SIZE_MAX;
    // One that has failed may still be there.
    if (requests[indices_[i]] != abi.null_request) native.Request_free(requests + indices_[i]);
    completed({transfer.id, is_send ? transfer.peer : status.source(), length, length == transfer.data.size()});
  }
  std::size_t kept = 0;
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    if (requests[i] == abi.null_request) continue;
    requests.set(kept, requests[i]);
    pending_[kept++] = pending_[i];
  }
  pending_.resize(kept);
}

std::optional<Transport::Envelope> NativeTransport::probe(int tag) {
  Status status;
  int has_come = 0;
  MessageHandle message = abi.null_message;
  // Over OFI, MPICH 5's MPI_Iprobe can find a message again whose receive has been posted.
  require(native.Improbe(abi.any_source, tag, world_, &has_come, &message, &status), "MPI_Improbe");
  if (has_come == 0) return std::nullopt;
  probed_ = message;
  int bytes = 0;
  native.Get_count(&status, abi.byte_type, &bytes);
  return Envelope{status.source(), narrow<std::size_t>(bytes)};
}

void NativeTransport::free_delegates() {
  if (delegates_ != abi.null_comm) native.Comm_free(&delegates_);
}

void NativeTransport::choose_delegates(int place) {
  free_delegates();
  require(native.Comm_split(comm_, place >= 0 ? 0 : abi.undefined, place, &delegates_), "MPI_Comm_split");
}

void NativeTransport::delegate(Collective collective, std::span<std::byte> data, int root_place) {
  if (collective == Collective::barrier) return require(native.Barrier(delegates_), "MPI_Barrier");
  if (collective == Collective::bcast)
    return require(native.Bcast(data.data(), narrow<int>(data.size()), abi.byte_type, root_place, delegates_),
                   "MPI_Bcast");
  const auto elements = narrow<int>(data.size() / operands.element_bytes);
  require(native.Allreduce(abi.in_place, data.data(), elements, operands.type, operands.op, delegates_),
          "MPI_Allreduce");
}

}  // namespace tutti::mpi
