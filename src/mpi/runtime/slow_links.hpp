#pragma once

#include "mpi/runtime/communicators.hpp"
#include "native/aggregator.hpp"
#include "native/bootstrap.hpp"
#include "transport/aggregation/secret.hpp"
#include "transport/chunked_messages.hpp"
#include "transport/compression/compressor.hpp"

namespace tutti::mpi {

/// What a job has asked for to get more out of its network: compression, multicast and reductions in the network.
class SlowLinks {
 public:
  SlowLinks(const Settings& settings, LazyEngine& engine) : settings_(settings), engine_(engine) {}

  /// Each finds out whether all ranks can have its part, and says why not. Collective over the world.
  void start_aggregation(NativeBootstrap& world);
  void start_compression(NativeBootstrap& world);

  /// Empty unless messages are compressed, or may come from GPUs that the MPI cannot read.
  std::optional<ChunkedMessages::Options> prepare_chunked_messages(NativeBootstrap& world);
  bool compresses_messages() const { return compression_ && settings_.compresses_messages; }
  /// The copy of the world on which their chunks travel.
  CommHandle chunked_messages_world() const { return chunked_messages_world_; }

  std::unique_ptr<Transport> wrap(std::unique_ptr<NativeTransport> network);
  void equip(HierarchicalTeam& hier_team, CommHandle comm, const NativeTransport& network);

  /// Collective over the world. Until all have come, the MPI goes on with chunks whose senders have left.
  void close(ChunkedMessages* chunked_messages);

  /// Null unless compression is on.
  Compression* compression() { return compression_ ? &*compression_ : nullptr; }

 private:
  const Settings& settings_;
  LazyEngine& engine_;
  std::optional<Compression> compression_;
  CommHandle chunked_messages_world_ = abi.null_comm;
  std::optional<aggregation::Secret> secret_;
  NativeAggregator::Budget budget_;
};

}  // namespace tutti::mpi
