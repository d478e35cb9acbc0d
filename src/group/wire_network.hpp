#pragma once

#include <algorithm>
#include <vector>

#include "group/wire.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Lends a hierarchical team a wire.
class WireNetwork final : public Transport {
 public:
  explicit WireNetwork(Wire& wire) : wire_(wire) {}

  void send(const Transport::Transfer& transfer) override { start(true, transfer); }
  void receive(const Transport::Transfer& transfer) override { start(false, transfer); }

  void poll(FunctionRef<void(int lane, bool fits)> ended) override {
    std::erase_if(pending_, [&](const Pending& pending) {
      if (!pending.transfer->is_done()) return false;
      ended(pending.lane, pending.transfer->fits);
      return true;
    });
  }

  void abandon() override { pending_.clear(); }

  bool can_delegate() const override { return false; }
  void convene(int /*place*/) override {}
  void delegate(Collective /*collective*/, std::span<std::byte> /*data*/, int /*root_place*/) override {}

  /// The peers of the transfers that are under way, once each.
  std::vector<int> awaited() const {
    std::vector<int> peers;
    for (const Pending& pending : pending_) {
      if (pending.transfer && std::ranges::count(peers, pending.transfer->peer) == 0)
        peers.push_back(pending.transfer->peer);
    }
    return peers;
  }

 private:
  struct Pending {
    std::shared_ptr<tutti::Transfer> transfer;
    int lane;
  };

  void start(bool is_sent, const Transport::Transfer& transfer) {
    pending_.push_back(
        {wire_.start({is_sent, transfer.job_rank, transfer.tag, transfer.data, transfer.lane}), transfer.lane});
  }

  Wire& wire_;
  std::vector<Pending> pending_;
};

}  // namespace tutti
