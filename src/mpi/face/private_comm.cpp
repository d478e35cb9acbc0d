#include "mpi/face/private_comm.hpp"

#include "base/error.hpp"

namespace tutti::mpi {

PrivateComm::PrivateComm() {
  require(host.Comm_dup(MPI_COMM_SELF, &comm_), "MPI_Comm_dup");
  host.Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  // Testing a receive makes every host progress, which a probe on this communicator does not.
  require(host.Irecv(nullptr, 0, MPI_BYTE, 0, 0, comm_, &never_matched_), "MPI_Irecv");
}

PrivateComm::~PrivateComm() {
  host.Cancel(&never_matched_);
  host.Wait(&never_matched_, MPI_STATUS_IGNORE);
  host.Comm_free(&comm_);
}

void PrivateComm::poll() {
  // Only one thread may test a request at a time, and one is enough.
  if (polling_.test_and_set(std::memory_order_acquire)) return;
  int matched = 0;
  host.Test(&never_matched_, &matched, MPI_STATUS_IGNORE);
  polling_.clear(std::memory_order_release);
}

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
  require(host.Pack(base, 1, type, packed.data(), bytes, &position, comm_), "MPI_Pack");
  if (position != bytes) throw Error("the host packs a datatype to another size than it reports");
}

bool PrivateComm::checks_aliasing() {
  std::call_once(aliasing_asked_, [&] {
    int values[2] = {};
    checks_aliasing_ = host.Allreduce(values, values, 2, MPI_INT, MPI_SUM, comm_) != MPI_SUCCESS;
  });
  return checks_aliasing_;
}

}  // namespace tutti::mpi
