#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/scope_exit.hpp"
#include "coll/hier/hierarchical_team.hpp"
#include "coll/select/mpi_races.hpp"
#include "mpi/runtime/lazy_engine.hpp"
#include "mpi/runtime/refusal.hpp"
#include "native/addresses.hpp"
#include "native/fault_tolerance.hpp"
#include "native/neighbours.hpp"
#include "native/registry.hpp"
#include "native/transport.hpp"
#include "native/types/user_operator.hpp"

namespace tutti::gpu {
class GpuTeam;
}

namespace tutti::mpi {

/// What Tutti knows of a communicator.
struct Communicator {
  struct Sizes {
    Sizes() = default;
    explicit Sizes(CommHandle comm);

    int rank = 0;
    int size = 0;
    int remote_size = 0;  ///< 0 for an intracommunicator
  };

  /// The blocks of the current call, if it has a list of them.
  struct Lists {
    std::vector<Buffer> send;
    std::vector<Buffer> receive;
  };

  Sizes sizes;
  Refusal refusal = Refusal::none;
  bool has_had_idup = false;
  /// The MPI takes GPU buffers, and the ranks cannot find out cheaply whether a call has any. So a call is the MPI's
  /// until Tutti has won its race.
  bool starts_on_mpi = false;
  bool is_shared = false;      ///< it is the one record of all communicators with its refusal, and knows nothing else
  std::unique_ptr<Team> team;  ///< formed inside its constructor or its first collective
  std::unique_ptr<MpiRaces> races;  ///< if it has a team of either kind that may race
  std::uint64_t serial = 0;         ///< tells it from others that have had its handle

  // Each is worked out when first needed.
  std::unique_ptr<HierarchicalTeam> hier_team;  ///< in place of a team, if it spans nodes
  std::size_t short_sum_bytes = 0;              ///< up to which that team leaves a reduce with a plain sum to the MPI
  NativeTransport* transport = nullptr;         ///< of that team
  std::optional<Addresses> addresses;
  std::optional<Neighbours> neighbours;
  std::shared_ptr<gpu::GpuTeam> gpu_team;
  std::unique_ptr<MpiRaces> device_races;  ///< for a narrow team's calls in which all ranks have buffers on GPUs

  Lists lists;
  NativeOperator user_operator;

  /// While the result lives, collectives that the MPI makes on the communicator for one of Tutti's own go to the MPI.
  [[nodiscard]] auto set_up() {
    return ScopeExit([this, earlier = std::exchange(refusal, Refusal::setting_up)] {
      if (refusal == Refusal::setting_up) refusal = earlier;
    });
  }
};

/// The rank in the group of each of its `size` members, or MPI_UNDEFINED.
std::vector<int> ranks_in(GroupHandle group, CommHandle handle);

/// Whether all of its `size` members are in the group. If one finds a stranger to its node or job, so does every other.
bool is_within(CommHandle handle, int size, GroupHandle group);

/// The communicators on which the program has called a collective, or a call of `p2p`. Each is forgotten when the MPI
/// frees it.
class Communicators {
 public:
  Communicators(LazyEngine& engine, const Settings& settings);

  /// Null if the handle is invalid, which the MPI has then reported. It involves no other rank.
  [[gnu::always_inline]] Communicator* find(CommHandle handle) {
    Communicator* communicator = registry_.find(handle);
    return communicator != nullptr ? communicator : admit(handle);
  }

  [[gnu::always_inline]] Communicator* find_cached(CommHandle handle) { return registry_.find_cached(handle); }

  bool knows(CommHandle handle) { return registry_.find(handle) != nullptr; }

  /// One thread calls this at a time.
  [[gnu::always_inline]] const Addresses& addresses(Communicator& communicator, CommHandle handle) {
    return communicator.addresses ? *communicator.addresses : find_addresses(communicator, handle);
  }

  /// Gives the communicator its team, or else a refusal. Collective.
  void form_team(Communicator& communicator, CommHandle handle);

  /// Gives a new communicator its team at once, if it lies within the node and segments are to spare. A nonblocking
  /// collective could not form one, since its start may not wait for other ranks. Collective.
  void form_team_early(CommHandle handle);

  /// Tutti serves only what descends from MPI_COMM_WORLD or MPI_COMM_SELF, since a session may outlive MPI_Finalize and
  /// have another thread level. No MPI call tells them apart, so each constructor's result is noted. A duplicate
  /// inherits the note. A new intercommunicator gets none, since its groups may differ in that.
  void note_child(CommHandle parent, CommHandle child);

  /// Gives `child`, just made from the ranks of `parent` with this colour, its team if that is cheap. Collective over
  /// the parent.
  void divide(CommHandle parent, int colour, CommHandle child);

  /// The ranks of this job that share the arena.
  const NodeGroup& node_group() const { return node_group_; }

  /// If set, it is told of each communicator that is about to be forgotten.
  std::function<void(CommHandle)> before_forgetting;

  /// Ends all teams, before the MPI finalizes.
  void close();

  /// Marks a communicator that is about to be freed. The MPI runs the program's attribute callbacks before or after
  /// Tutti's, now or once the last request on it is gone, and differently on each rank. So all collectives that they
  /// make go to the MPI, and the mark is in the communicator's name, which lasts as long as they can.
  class Freeing {
   public:
    Freeing(Communicators& all, CommHandle handle, bool watches_callbacks);

    /// Whether the MPI has yet to run its delete callbacks, if those are watched. MPICH's family does so only when its
    /// last request on the communicator has ended.
    bool is_deferred() const;
    /// Whether this is the handle of a communicator that has been freed, and not yet of a new one.
    static bool has_begun(CommHandle handle);

    /// The communicator lives on.
    void failed();

   private:
    Communicators& all_;
    CommHandle handle_;
    bool watches_callbacks_;
    std::string name_;
    Refusal earlier_ = Refusal::none;
  };

 private:
  bool has_attribute(CommHandle handle) const;
  void add_attribute(CommHandle handle);
  bool descends_from_world(CommHandle handle) const;
  void give_team(Communicator& communicator, std::unique_ptr<Team> team) const;
  Communicator* admit(CommHandle handle);
  Communicator* enter(CommHandle handle, Communicator communicator);
  const Addresses& find_addresses(Communicator& communicator, CommHandle handle);

  Registry<CommHandle, Communicator> registry_;
  Communicator being_freed_{.refusal = Refusal::being_freed, .is_shared = true};
  Communicator of_session_{.refusal = Refusal::session, .is_shared = true, .addresses = Addresses()};
  Communicator between_groups_{.refusal = Refusal::intercommunicator, .is_shared = true, .addresses = Addresses()};
  Communicator null_{.refusal = Refusal::null_communicator, .is_shared = true, .addresses = Addresses()};
  LazyEngine& engine_;
  CommHandle world_ = abi.comm_world;
  NodeGroup node_group_;
  const Settings& settings_;
  int keyval_ = 0;
  std::atomic<std::uint64_t> last_serial_ = 0;
};

}  // namespace tutti::mpi
