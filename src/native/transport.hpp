#pragma once

#include <vector>

#include "native/native.hpp"
#include "transport/transport.hpp"

namespace tutti::mpi {

/// Lends a hierarchical team the MPI's messages. They travel on Tutti's copy of the world, where no receive of the
/// program's can match them.
class NativeTransport final : public Transport {
 public:
  /// `comm` is the program's communicator.
  NativeTransport(CommHandle own_world, CommHandle comm) : world_(own_world), comm_(comm) {}
  NativeTransport(const NativeTransport&) = delete;
  NativeTransport& operator=(const NativeTransport&) = delete;
  ~NativeTransport() override { free_delegates(); }

  void send(const Transfer& transfer) override;
  void receive(const Transfer& transfer) override;
  void poll(FunctionRef<void(const Completion&)> completed) override;
  void abandon() override;
  std::optional<Envelope> probe(int tag) override;
  bool can_delegate() const override { return true; }
  void choose_delegates(int place) override;
  void delegate(Collective collective, std::span<std::byte> data, int root_place) override;

  /// Of the current call, for `delegate`.
  struct Operands {
    OpHandle op;
    TypeHandle type;
    std::size_t element_bytes;
  } operands{};

 private:
  struct Pending {
    Transfer transfer;
    bool is_send;
  };

  void add(int code, RequestHandle request, Pending pending);
  void free_delegates();

  CommHandle world_;
  CommHandle comm_;
  CommHandle delegates_ = abi.null_comm;
  MessageHandle probed_ = abi.null_message;
  HandleArray<RequestHandle> requests_;  ///< one for each that is pending
  std::vector<Pending> pending_;
  std::vector<int> indices_;
  std::vector<Status> statuses_;
};

}  // namespace tutti::mpi
