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

  /// Before the host finalizes, and after the last league has ended.
  void close();

  const Fabric& fabric() const { return fabric_; }

  SlowLinks slow_links;

 private:
  void learn_links(Communicator& world);
  bool form_league(Communicator& communicator, MPI_Comm comm);

  const Settings& settings_;
  LazyEngine& engine_;
  MPI_Comm world_{};
  MPI_Group job_{};
  Fabric fabric_;
};

}  // namespace tutti::mpi
