#pragma once

#include <vector>

#include "mpi/face/host.hpp"
#include "transport/transport.hpp"

namespace tutti::mpi {

/// Lends a hierarchical team the host's messages. They travel on Tutti's copy of the world, where no receive of the
/// program's can match them.
class HostNetwork final : public Transport {
 public:
  /// `comm` is the program's communicator.
  HostNetwork(MPI_Comm own_world, MPI_Comm comm) : world_(own_world), comm_(comm) {}
  HostNetwork(const HostNetwork&) = delete;
  HostNetwork& operator=(const HostNetwork&) = delete;
  ~HostNetwork() override { dismiss(); }

  void send(const Transfer& transfer) override;
  void receive(const Transfer& transfer) override;
  void poll(FunctionRef<void(const Completion&)> completed) override;
  void abandon() override;
  std::optional<Envelope> probe(int tag) override;
  bool can_delegate() const override { return true; }
  void convene(int place) override;
  void delegate(Collective collective, std::span<std::byte> data, int root_place) override;

  /// Of the current call, for `delegate`.
  struct Operands {
    MPI_Op op;
    MPI_Datatype type;
    std::size_t element_bytes;
  } operands{};

 private:
  struct Pending {
    Transfer transfer;
    bool is_send;
  };

  void add(int code, MPI_Request request, Pending pending);
  void dismiss();

  MPI_Comm world_;
  MPI_Comm comm_;
  MPI_Comm delegates_ = host.null_comm;
  std::vector<MPI_Request> requests_;
  std::vector<Pending> pending_;
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace tutti::mpi
