#pragma once

#include "mpi/runtime/slow_links.hpp"
#include "topology/fabric.hpp"

namespace tutti::mpi {

/// What a rank has in a job that spans nodes.
class Cluster {
 public:
  /// Collective over the world.
  Cluster(const Settings& settings, LazyEngine& engine, const Fabric& fabric);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Learns the costs of the links, and starts what else the settings ask for. Collective over the world.
  void start(Communicators& communicators);

  /// Whether it serves a communicator that no team does. It involves no other rank. One that `descends_from_world`
  /// needs no translation of its ranks, which takes quadratic time on Open MPI.
  bool takes(Communicator& communicator, CommHandle comm, bool descends_from_world) const;

  /// Gives such a communicator its hierarchical team, unless it has one, or else a refusal. Collective.
  bool form_hier_team(Communicator& communicator, CommHandle comm);

  /// Before the MPI finalizes, and after the last hierarchical team has ended.
  void close();

  const NetworkContext& network_context() const { return network_context_; }

  SlowLinks slow_links;

 private:
  void learn_links(Communicator& world);

  const Settings& settings_;
  LazyEngine& engine_;
  CommHandle world_{};
  GroupHandle job_{};
  NetworkContext network_context_;
};

}  // namespace tutti::mpi
