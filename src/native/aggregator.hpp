#pragma once

#include <deque>
#include <mutex>

#include "native/transport.hpp"
#include "transport/aggregator.hpp"

namespace tutti::mpi {

/// The MPI's own collectives among the nodes' leaders, which is how a site's reducing switches are reached. A context
/// is a communicator of those leaders.
class NativeAggregator final : public Aggregator {
 public:
  /// The contexts of one rank. Thread-safe.
  struct Budget {
    std::mutex mutex;
    int free_contexts = 8;
    double turned_away = 0;  ///< the busyness of the busiest that has found none
  };

  /// `network` knows the current call's operator.
  NativeAggregator(Budget& budget, CommHandle comm, const NativeTransport& network, void (*while_waiting)())
      : budget_(budget), comm_(comm), network_(network), while_waiting_(while_waiting) {}
  NativeAggregator(const NativeAggregator&) = delete;
  NativeAggregator& operator=(const NativeAggregator&) = delete;
  ~NativeAggregator() override { leave(); }

  bool takes(const Reduction& /*reduction*/, bool is_native) const override { return is_native; }
  bool may_be_narrow() const override { return false; }
  Bid bid(Position position, double busyness) override;
  bool join(Position position, std::uint64_t ticket) override;
  void leave() final;
  void start(const Piece& piece) override;
  bool finish() override;

 private:
  Budget& budget_;
  CommHandle comm_;
  const NativeTransport& network_;
  void (*while_waiting_)();
  bool holds_context_ = false;
  int member_ = -1;
  CommHandle members_ = abi.null_comm;
  std::deque<RequestHandle> pending_;
};

}  // namespace tutti::mpi
