#include "mpi/runtime/message_comms.hpp"

#include "mpi/runtime/communicators.hpp"

namespace tutti::mpi {

MessageComms::MessageComms(const NodeGroup& node, void (*forget)(std::uint64_t context))
    : node_(node), forget_(forget) {
  native.Comm_rank(abi.comm_world, &job_rank_);
  enter(abi.comm_world, derive_context(0, 0));
  enter(abi.comm_self, derive_context(0, 1));
}

void MessageComms::enter(CommHandle handle, std::uint64_t context, const MessageComm* original) {
  MessageComm comm;
  if (context != 0 && original != nullptr) {
    comm = {context, original->rank, original->size, original->is_on_node, original->addresses};
  } else if (context != 0) {
    comm = {.context = context, .addresses = std::make_shared<Addresses>(handle, node_)};
    native.Comm_rank(handle, &comm.rank);
    native.Comm_size(handle, &comm.size);
    comm.is_on_node = std::ssize(comm.addresses->local_members()) == comm.size;
  }
  if (context != 0 && !comm.is_on_node)
    comm.lifetime = std::shared_ptr<void>(nullptr, [context, forget = forget_](void*) { forget(context); });
  const std::scoped_lock lock(mutex_);
  freed_.erase(handle);
  registry_.erase(handle);
  registry_.insert(handle, std::move(comm));
}

std::uint64_t MessageComms::agree_on_context(CommHandle handle) {
  std::int64_t proposal = std::int64_t{job_rank_} << 32 | ++proposals_;
  require(native.Bcast(&proposal, 1, abi.int64_type, 0, handle), "MPI_Bcast");
  return derive_context(2, proposal);
}

void MessageComms::leave(CommHandle handle, std::uint64_t context, bool has_callbacks_left) {
  const std::scoped_lock lock(mutex_);
  const MessageComm* comm = registry_.find(handle);
  if (comm == nullptr || comm->context != context) return;
  if (has_callbacks_left) freed_[handle] = *comm;
  registry_.erase(handle);
}

MessageComm* MessageComms::find_freed(CommHandle handle) {
  std::unique_lock lock(mutex_);
  const auto found = freed_.find(handle);
  MessageComm* comm = found != freed_.end() ? &found->second : nullptr;
  lock.unlock();
  // The MPI may have made a communicator for its own use.
  return comm != nullptr && Communicators::Freeing::has_begun(handle) ? comm : nullptr;
}

}  // namespace tutti::mpi
