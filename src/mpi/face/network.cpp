#include "mpi/face/network.hpp"

#include "mpi/face/requests/host_request.hpp"

namespace tutti::mpi {

void HostNetwork::abandon() {
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i] == host.null_request) continue;
    if (!pending_[i].is_send) host.Cancel(&requests_[i]);
    host.Request_free(&requests_[i]);
  }
  requests_.clear();
  pending_.clear();
}

void HostNetwork::add(int code, MPI_Request request, Pending pending) {
  require(code, "a transfer between nodes");
  requests_.push_back(request);
  pending_.push_back(pending);
}

void HostNetwork::send(const Transfer& transfer) {
  const auto& [peer, tag, data, id, is_synchronous] = transfer;
  MPI_Request request{};
  const int code = (is_synchronous ? host.Issend : host.Isend)(data.data(), static_cast<int>(data.size()),
                                                               host.byte_type, peer, tag, world_, &request);
  add(code, request, {transfer, true});
}

void HostNetwork::receive(const Transfer& transfer) {
  const auto& [peer, tag, data, id, is_synchronous] = transfer;
  const int bytes = static_cast<int>(data.size());
  MPI_Request request{};
  const int code =
      host.Irecv(data.data(), bytes, host.byte_type, peer == any_rank ? MPI_ANY_SOURCE : peer, tag, world_, &request);
  add(code, request, {transfer, false});
}

void HostNetwork::poll(FunctionRef<void(const Completion&)> completed) {
  if (requests_.empty()) return;
  indices_.resize(requests_.size());
  statuses_.resize(requests_.size());
  int count = 0;
  const int code =
      host.Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, indices_.data(), statuses_.data());
  if (class_of(code) != MPI_ERR_IN_STATUS) require(code, "MPI_Testsome");

  for (int i = 0; i < count; ++i) {
    const auto& [transfer, is_send] = pending_[indices_[i]];
    int bytes = static_cast<int>(transfer.data.size());
    const int error_class = code == MPI_SUCCESS ? code : class_of(statuses_[i].MPI_ERROR);
    if (error_class != MPI_SUCCESS && error_class != MPI_ERR_TRUNCATE)
      require(statuses_[i].MPI_ERROR, "a transfer between nodes");
    if (!is_send) host.Get_count(&statuses_[i], host.byte_type, &bytes);
    const std::size_t length = error_class == MPI_SUCCESS ? bytes : SIZE_MAX;
    HostRequest::discard(requests_[indices_[i]]);
    completed({transfer.id, is_send ? transfer.peer : statuses_[i].MPI_SOURCE, length, length == transfer.data.size()});
  }
  std::size_t kept = 0;
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i] == host.null_request) continue;
    requests_[kept] = requests_[i];
    pending_[kept++] = pending_[i];
  }
  requests_.resize(kept);
  pending_.resize(kept);
}

std::optional<Transport::Envelope> HostNetwork::probe(int tag) {
  MPI_Status status{};
  int has_come = 0;
  require(host.Iprobe(MPI_ANY_SOURCE, tag, world_, &has_come, &status), "MPI_Iprobe");
  if (has_come == 0) return std::nullopt;
  int bytes = 0;
  host.Get_count(&status, host.byte_type, &bytes);
  return Envelope{status.MPI_SOURCE, static_cast<std::size_t>(bytes)};
}

void HostNetwork::dismiss() {
  if (delegates_ != host.null_comm) host.Comm_free(&delegates_);
}

void HostNetwork::convene(int place) {
  dismiss();
  require(host.Comm_split(comm_, place >= 0 ? 0 : MPI_UNDEFINED, place, &delegates_), "MPI_Comm_split");
}

void HostNetwork::delegate(Collective collective, std::span<std::byte> data, int root_place) {
  if (collective == Collective::barrier) return require(host.Barrier(delegates_), "MPI_Barrier");
  if (collective == Collective::bcast)
    return require(host.Bcast(data.data(), static_cast<int>(data.size()), host.byte_type, root_place, delegates_),
                   "MPI_Bcast");
  const auto elements = static_cast<int>(data.size() / operands.element_bytes);
  require(host.Allreduce(MPI_IN_PLACE, data.data(), elements, operands.type, operands.op, delegates_), "MPI_Allreduce");
}

}  // namespace tutti::mpi
