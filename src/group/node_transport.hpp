#pragma once

#include <list>
#include <string>

#include "p2p/endpoint.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// A transport among the ranks of one node, over the endpoint that MPI programs use too. Cancelling a send that has
/// been started in part holds up all later ones to its receiver.
class NodeTransport final : public Transport {
 public:
  /// `memory` is zeroed, and as large as `p2p::Mailboxes` asks. Throws Error.
  NodeTransport(std::byte* memory, int rank, int ranks, bool oversubscribed);
  ~NodeTransport() override { endpoint_.stop(); }

  void send(const Transfer& transfer) override;
  void receive(const Transfer& transfer) override;
  void poll(FunctionRef<void(const Completion&)> completed) override;
  void cancel(FunctionRef<bool(int id)> is_selected) override;

 private:
  struct Pending {
    Transfer transfer;
    progress::Owned<> operation;
  };

  progress::Mutex mutex_{true};
  p2p::Endpoint endpoint_;
  std::list<Pending> pending_;
};

}  // namespace tutti
