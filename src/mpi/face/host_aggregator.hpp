#pragma once

#include <deque>
#include <mutex>

#include "mpi/face/network.hpp"
#include "transport/aggregator.hpp"

namespace tutti::mpi {

/// The host's own collectives among the nodes' leaders, which is how a site's reducing switches are reached. A context
/// is a communicator of those leaders.
class HostAggregator final : public Aggregator {
 public:
  /// The contexts of one rank. Thread-safe.
  struct Budget {
    std::mutex mutex;
    int free_contexts = 8;
    double turned_away = 0;  ///< the busyness of the busiest that has found none
  };

  /// `network` knows the current call's operator.
  HostAggregator(Budget& budget, MPI_Comm comm, const HostNetwork& network)
      : budget_(budget), comm_(comm), network_(network) {}
  HostAggregator(const HostAggregator&) = delete;
  HostAggregator& operator=(const HostAggregator&) = delete;
  ~HostAggregator() override { leave(); }

  bool takes(const Reduction& /*reduction*/, bool is_native) const override { return is_native; }
  bool may_be_narrow() const override { return false; }
  Bid bid(Position position, double busyness) override;
  bool join(Position position, std::uint64_t ticket) override;
  void leave() final;
  void start(const Piece& piece) override;
  bool finish() override;

 private:
  Budget& budget_;
  MPI_Comm comm_;
  const HostNetwork& network_;
  bool holds_context_ = false;
  int member_ = -1;
  MPI_Comm members_ = host.null_comm;
  std::deque<MPI_Request> pending_;
};

}  // namespace tutti::mpi
