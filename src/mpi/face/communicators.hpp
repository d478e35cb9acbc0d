#pragma once

#include <memory>
#include <string>
#include <vector>

#include "coll/hier/hierarchical_team.hpp"
#include "mpi/face/addresses.hpp"
#include "mpi/face/fault_tolerance.hpp"
#include "mpi/face/lazy_engine.hpp"
#include "mpi/face/neighbours.hpp"
#include "mpi/face/network.hpp"
#include "mpi/face/refusal.hpp"
#include "mpi/face/registry.hpp"
#include "mpi/face/user_operator.hpp"

namespace tutti::gpu {
class GpuTeam;
}

namespace tutti::mpi {

struct Communicator {
  int rank = 0;
  int size = 0;
  Refusal refusal = Refusal::none;
  bool has_children = false;
  std::unique_ptr<Team> team;  ///< formed inside its constructor or its first collective
  std::uint64_t serial = 0;    ///< tells it from others that have had its handle
  // Each is worked out when first needed.
  std::unique_ptr<HierarchicalTeam> hier_team;  ///< in place of a team, if it spans nodes
  HostNetwork* network = nullptr;               ///< the hierarchical team's
  std::optional<Addresses> addresses;
  std::unique_ptr<Neighbours> neighbours;
  std::shared_ptr<gpu::GpuTeam> gpu_team;
  // Space for the arguments of the current call.
  std::vector<Buffer> send_blocks;
  std::vector<Buffer> receive_blocks;
  HostOperator user_operator;

  /// Whether it is the one record of all communicators with its refusal, and so knows nothing else.
  bool is_shared() const { return refusal == Refusal::being_freed || refusal == Refusal::session; }
};

/// The rank in the group of each of its `size` members, or MPI_UNDEFINED.
std::vector<int> ranks_in(MPI_Group group, MPI_Comm handle);

/// Whether all of its `size` members are in the group. If one finds a stranger to its node or job, so does every other.
bool is_within(MPI_Comm handle, int size, MPI_Group group);

/// The communicators on which the program has called a collective, or a call of `p2p`. Each is forgotten when the host
/// frees it.
class Communicators {
 public:
  explicit Communicators(LazyEngine& engine);

  /// Null if the handle is invalid, which the host has then reported. It involves no other rank.
  [[gnu::always_inline]] Communicator* find(MPI_Comm handle) {
    Communicator* communicator = registry_.find(handle);
    return communicator != nullptr ? communicator : admit(handle);
  }

  /// The same for a call that all its ranks make.
  [[gnu::always_inline]] Communicator* find_for_collective(MPI_Comm handle) {
    Communicator* communicator = find(handle);
    return communicator != nullptr && is_revoked(handle) ? &revoked_ : communicator;
  }

  bool knows(MPI_Comm handle) { return registry_.find(handle) != nullptr; }

  /// One thread calls this at a time.
  [[gnu::always_inline]] const Addresses& addresses(Communicator& communicator, MPI_Comm handle) {
    return communicator.addresses ? *communicator.addresses : find_addresses(communicator, handle);
  }

  /// Gives the communicator its team, or else a refusal. Collective.
  void form_team(Communicator& communicator, MPI_Comm handle);

  /// Tutti serves only what descends from MPI_COMM_WORLD or MPI_COMM_SELF, since a session may outlive MPI_Finalize and
  /// have another thread level. No MPI call tells them apart, so each constructor's result is noted. A duplicate
  /// inherits the note.
  void note_child(MPI_Comm parent, MPI_Comm child);

  /// Gives `child`, just made from the ranks of `parent` with this colour, its team if that is cheap. Collective over
  /// the parent.
  void divide(MPI_Comm parent, int colour, MPI_Comm child);

  /// The ranks of this job that share the arena.
  MPI_Group node_group() const { return node_group_; }

  /// Whether messages to other nodes may be compressed. To be set before the first.
  bool wants_far_ranks = false;

  /// If set, it is told of each communicator that is about to be forgotten.
  std::function<void(MPI_Comm)> before_forgetting;

  /// Ends all teams, before the host finalizes.
  void close();

  /// Marks a communicator that is about to be freed. The host runs the program's attribute callbacks before or after
  /// Tutti's, now or once the last request on it is gone, and differently on each rank. So all collectives that they
  /// make go to the host, and the mark is in the communicator's name, which lasts as long as they can.
  class Freeing {
   public:
    Freeing(Communicators& all, MPI_Comm handle);

    /// The communicator lives on.
    void failed();

   private:
    Communicators& all_;
    MPI_Comm handle_;
    std::string name_;
    Refusal earlier_ = Refusal::none;
  };

 private:
  bool has_attribute(MPI_Comm handle) const;
  void add_attribute(MPI_Comm handle);
  bool descends_from_world(MPI_Comm handle) const;
  Communicator* admit(MPI_Comm handle);
  Communicator* enter(MPI_Comm handle, Communicator communicator);
  const Addresses& find_addresses(Communicator& communicator, MPI_Comm handle);
  Refusal refusal_for(MPI_Comm handle, int size) const;

  Registry<MPI_Comm, Communicator> registry_;
  Communicator being_freed_{.refusal = Refusal::being_freed};
  Communicator revoked_{.refusal = Refusal::revoked};
  Communicator of_session_{.refusal = Refusal::session, .addresses = Addresses()};
  LazyEngine& engine_;
  MPI_Comm world_ = MPI_COMM_WORLD;
  MPI_Group node_group_{};
  int keyval_ = 0;
  std::atomic<std::uint64_t> last_serial_ = 0;
};

}  // namespace tutti::mpi
