#include "native/private_comm.hpp"

#include <bit>

#include "base/error.hpp"

namespace tutti::mpi {

// Intel MPI meets on flags of its own, in less time than one poll takes it.
PrivateComm::PrivateComm() : barriers_poll_(!library_version().starts_with("Intel")) {
  comm_ = private_copy(abi.comm_self);
  // Testing a receive makes every host progress, which a probe on this communicator does not.
  for (RequestHandle* request : {&never_matched_, &endless_})
    require(native.Irecv(nullptr, 0, abi.byte_type, 0, 0, comm_, request), "MPI_Irecv");
}

PrivateComm::~PrivateComm() {
  for (RequestHandle* request : {&never_matched_, &endless_}) {
    native.Cancel(request);
    native.Wait(request, no_status());
  }
  native.Comm_free(&comm_);
}

void PrivateComm::poll() {
  // Only one thread may test a request at a time, and one is enough.
  if (polling_.test_and_set(std::memory_order_acquire)) return;
  int matched = 0;
  native.Test(&never_matched_, &matched, no_status());
  polling_.clear(std::memory_order_release);
}

// MPICH's messages are requests, and version 4.0 crashes on a matched probe of what a rank has sent itself.
MessageHandle PrivateComm::make_message() const {
  constexpr int tag = 1;
  RequestHandle request;
  if (!abi.is_open_mpi) {
    require(native.Recv_init(nullptr, 0, abi.byte_type, 0, tag, comm_, &request), "MPI_Recv_init");
    return {request.word};
  }
  MessageHandle message;
  require(native.Isend(nullptr, 0, abi.byte_type, 0, tag, comm_, &request), "MPI_Isend");
  native.Request_free(&request);
  require(native.Mprobe(0, tag, comm_, &message, no_status()), "MPI_Mprobe");
  return message;
}

void PrivateComm::free_message(MessageHandle message) {
  RequestHandle request{message.word};
  abi.is_open_mpi ? native.Mrecv(nullptr, 0, abi.byte_type, &message, no_status()) : native.Request_free(&request);
}

bool PrivateComm::accepts(TypeHandle type) const {
  char byte = 0;
  int position = 0;
  int bytes = 0;
  // MPIs differ in which of the two looks at the type.
  return native.Pack(&byte, 0, type, &byte, 0, &position, comm_) == success &&
         native.Pack_size(0, type, comm_, &bytes) == success;
}

void PrivateComm::pack(const void* base, TypeHandle type, std::span<std::uint8_t> packed) const {
  const int bytes = static_cast<int>(packed.size());
  int position = 0;
  TypeHandle committed{};
  require(native.Type_contiguous(1, type, &committed), "MPI_Type_contiguous");
  native.Type_commit(&committed);
  const int code = native.Pack(base, 1, committed, packed.data(), bytes, &position, comm_);
  native.Type_free(&committed);
  require(code, "MPI_Pack");
  if (position != bytes) throw Error("the MPI packs a datatype to another size than it reports");
}

int PrivateComm::call_aliased(Collective collective) const {
  int data[2] = {};
  const int count = 2;
  const int offset = 0;
  TypeHandle type = abi.int_type;
  const OpHandle op = abi.op(Operator::sum);
  switch (collective) {
    case Collective::barrier:
    case Collective::bcast:
      break;
    case Collective::reduce:
      return native.Reduce(data, data, count, type, op, 0, comm_);
    case Collective::allreduce:
      return native.Allreduce(data, data, count, type, op, comm_);
    case Collective::scan:
      return native.Scan(data, data, count, type, op, comm_);
    case Collective::exscan:
      return native.Exscan(data, data, count, type, op, comm_);
    case Collective::reduce_scatter:
      return native.Reduce_scatter(data, data, &count, type, op, comm_);
    case Collective::reduce_scatter_block:
      return native.Reduce_scatter_block(data, data, count, type, op, comm_);
    case Collective::gather:
      return native.Gather(data, count, type, data, count, type, 0, comm_);
    case Collective::gatherv:
      return native.Gatherv(data, count, type, data, &count, &offset, type, 0, comm_);
    case Collective::scatter:
      return native.Scatter(data, count, type, data, count, type, 0, comm_);
    case Collective::scatterv:
      return native.Scatterv(data, &count, &offset, type, data, count, type, 0, comm_);
    case Collective::allgather:
      return native.Allgather(data, count, type, data, count, type, comm_);
    case Collective::allgatherv:
      return native.Allgatherv(data, count, type, data, &count, &offset, type, comm_);
    case Collective::alltoall:
      return native.Alltoall(data, count, type, data, count, type, comm_);
    case Collective::alltoallv:
      return native.Alltoallv(data, &count, &offset, type, data, &count, &offset, type, comm_);
    case Collective::alltoallw:
      return native.Alltoallw(data, &count, &offset, &type, data, &count, &offset, &type, comm_);
  }
  return success;
}

bool PrivateComm::checks_aliasing(Collective collective) {
  bool& answer = checks_aliasing_[index_of(collective)];
  std::call_once(asked_[index_of(collective)], [&] {
    const std::lock_guard lock(asking_);
    const int error_class = class_of(call_aliased(collective));
    // An internal error comes from a copy that only a communicator of one rank may make.
    answer = error_class != success && error_class != abi.err_intern;
  });
  return answer;
}

}  // namespace tutti::mpi
