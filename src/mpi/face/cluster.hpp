#pragma once

#include "mpi/face/slow_links.hpp"

namespace tutti::mpi {

class CallBuilder;

/// What a rank has in a job that spans nodes.
class Cluster {
 public:
  /// Collective over the world.
  Cluster(const Settings& settings, LazyEngine& engine);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Learns the costs of the links, and starts what else the settings ask for. Collective over the world.
  void start(Communicators& communicators);

  /// Whether it serves a communicator that no team does. It involves no other rank.
  bool takes(Communicator& communicator, MPI_Comm comm) const;

  /// Runs a collective whose arguments are valid. The result is an error class, or `declined`.
  int serve(Collective collective, Communicator& communicator, MPI_Comm comm, const CallBuilder& builder);

  /// Before the host finalizes, and after the last hierarchical team has ended.
  void close();

  const NetworkContext& network_context() const { return network_context_; }

  SlowLinks slow_links;

 private:
  void learn_links(Communicator& world);
  bool form_hier_team(Communicator& communicator, MPI_Comm comm);

  const Settings& settings_;
  LazyEngine& engine_;
  MPI_Comm world_{};
  MPI_Group job_{};
  NetworkContext network_context_;
};

}  // namespace tutti::mpi
