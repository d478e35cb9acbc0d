#include "mpi/face/private_comm.hpp"

#include <bit>

#include "base/error.hpp"

namespace tutti::mpi {

// Intel MPI meets on flags of its own, in less time than one poll takes it.
PrivateComm::PrivateComm() : barriers_poll_(!library_version().starts_with("Intel")) {
  comm_ = private_copy(MPI_COMM_SELF);
  // Testing a receive makes every host progress, which a probe on this communicator does not.
  for (MPI_Request* request : {&never_matched_, &endless_})
    require(host.Irecv(nullptr, 0, MPI_BYTE, 0, 0, comm_, request), "MPI_Irecv");
}

PrivateComm::~PrivateComm() {
  for (MPI_Request* request : {&never_matched_, &endless_}) {
    host.Cancel(request);
    host.Wait(request, MPI_STATUS_IGNORE);
  }
  host.Comm_free(&comm_);
}

void PrivateComm::poll() {
  // Only one thread may test a request at a time, and one is enough.
  if (polling_.test_and_set(std::memory_order_acquire)) return;
  int matched = 0;
  host.Test(&never_matched_, &matched, MPI_STATUS_IGNORE);
  polling_.clear(std::memory_order_release);
}

MPI_Request PrivateComm::make_request() const {
  MPI_Request request{};
  require(host.Recv_init(nullptr, 0, host.byte_type, 0, 0, comm_, &request), "MPI_Recv_init");
  return request;
}

#ifdef OPEN_MPI
MPI_Message PrivateComm::make_message() const {
  constexpr int tag = 1;
  MPI_Request request{};
  MPI_Message message{};
  require(host.Isend(nullptr, 0, host.byte_type, 0, tag, comm_, &request), "MPI_Isend");
  host.Request_free(&request);
  require(host.Mprobe(0, tag, comm_, &message, MPI_STATUS_IGNORE), "MPI_Mprobe");
  return message;
}

void PrivateComm::free_message(MPI_Message message) {
  host.Mrecv(nullptr, 0, host.byte_type, &message, MPI_STATUS_IGNORE);
}
#else
// MPICH's messages are requests, and version 4.0 crashes on a matched probe of what a rank has sent itself.
MPI_Message PrivateComm::make_message() const { return std::bit_cast<MPI_Message>(make_request()); }

void PrivateComm::free_message(MPI_Message message) {
  auto request = std::bit_cast<MPI_Request>(message);
  host.Request_free(&request);
}
#endif

bool PrivateComm::accepts(MPI_Datatype type) const {
  char byte = 0;
  int position = 0;
  int bytes = 0;
  // Hosts differ in which of the two looks at the type.
  return host.Pack(&byte, 0, type, &byte, 0, &position, comm_) == MPI_SUCCESS &&
         host.Pack_size(0, type, comm_, &bytes) == MPI_SUCCESS;
}

void PrivateComm::pack(const void* base, MPI_Datatype type, std::span<std::uint8_t> packed) const {
  const int bytes = static_cast<int>(packed.size());
  int position = 0;
  MPI_Datatype committed{};
  require(host.Type_contiguous(1, type, &committed), "MPI_Type_contiguous");
  host.Type_commit(&committed);
  const int code = host.Pack(base, 1, committed, packed.data(), bytes, &position, comm_);
  host.Type_free(&committed);
  require(code, "MPI_Pack");
  if (position != bytes) throw Error("the host packs a datatype to another size than it reports");
}

int PrivateComm::call_aliased(Collective collective) const {
  int data[2] = {};
  const int count = 2;
  const int offset = 0;
  const MPI_Datatype type = MPI_INT;
  const MPI_Op op = MPI_SUM;
  switch (collective) {
    case Collective::barrier:
    case Collective::bcast:
      break;
    case Collective::reduce:
      return host.Reduce(data, data, count, type, op, 0, comm_);
    case Collective::allreduce:
      return host.Allreduce(data, data, count, type, op, comm_);
    case Collective::scan:
      return host.Scan(data, data, count, type, op, comm_);
    case Collective::exscan:
      return host.Exscan(data, data, count, type, op, comm_);
    case Collective::reduce_scatter:
      return host.Reduce_scatter(data, data, &count, type, op, comm_);
    case Collective::reduce_scatter_block:
      return host.Reduce_scatter_block(data, data, count, type, op, comm_);
    case Collective::gather:
      return host.Gather(data, count, type, data, count, type, 0, comm_);
    case Collective::gatherv:
      return host.Gatherv(data, count, type, data, &count, &offset, type, 0, comm_);
    case Collective::scatter:
      return host.Scatter(data, count, type, data, count, type, 0, comm_);
    case Collective::scatterv:
      return host.Scatterv(data, &count, &offset, type, data, count, type, 0, comm_);
    case Collective::allgather:
      return host.Allgather(data, count, type, data, count, type, comm_);
    case Collective::allgatherv:
      return host.Allgatherv(data, count, type, data, &count, &offset, type, comm_);
    case Collective::alltoall:
      return host.Alltoall(data, count, type, data, count, type, comm_);
    case Collective::alltoallv:
      return host.Alltoallv(data, &count, &offset, type, data, &count, &offset, type, comm_);
    case Collective::alltoallw:
      return host.Alltoallw(data, &count, &offset, &type, data, &count, &offset, &type, comm_);
  }
  return MPI_SUCCESS;
}

bool PrivateComm::checks_aliasing(Collective collective) {
  bool& answer = checks_aliasing_[index_of(collective)];
  std::call_once(asked_[index_of(collective)], [&] {
    const std::lock_guard lock(asking_);
    const int error_class = class_of(call_aliased(collective));
    // An internal error comes from a copy that only a communicator of one rank may make.
    answer = error_class != MPI_SUCCESS && error_class != MPI_ERR_INTERN;
  });
  return answer;
}

}  // namespace tutti::mpi
