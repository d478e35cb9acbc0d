#pragma once

#include <pthread.h>

#include <atomic>
#include <deque>
#include <optional>
#include <unordered_map>

#include "native/request.hpp"

namespace tutti::mpi {

/// Which ranks may get stand-ins for messages from a GPU. A rank's receives go to the MPI as they are until it first
/// uses a GPU itself. From then on it **invites** each rank from which it expects a long message on a GPU. Some of the
/// earlier receives may still be pending, so an invitation holds only for messages too long for any of them.
///
/// Ranks are those of the job. The caller of each function holds the progress lock, unless noted.
class Invitations {
 public:
  /// `world` is a private copy.
  Invitations(CommHandle world, int tag) : world_(world), tag_(tag) {}

  // These two need no lock.
  /// Enters a receive or a probe that the MPI gets as it is. It may stay pending for messages of up to `bytes`.
  void note_early_call(std::size_t bytes);
  /// For the thread that is about to open the rank.
  void note_opening() { opener_ = pthread_self(); }

  /// False if an early call may still need a message that a probe would take from the MPI.
  bool may_invite() const;
  /// `credits` counts all that the sender has been given so far.
  void invite(int sender, std::uint32_t credits);
  /// True once this rank has invited any sender. Callable without the progress lock.
  bool has_invited() const { return has_invited_; }
  /// The credits in the receiver's latest invitation. Empty if it has sent none, or if that excludes this length.
  std::optional<std::uint32_t> credits_from(int receiver, std::size_t bytes);

  /// Leaves no invitation unreceived. Collective over the world.
  void close();

 private:
  struct Invitation {
    std::uint64_t excluded_bytes;
    std::uint64_t credits;
  };

  struct Sent {
    Invitation invitation;
    RequestHandle request = abi.null_request;
  };

  void collect();

  CommHandle world_;
  int tag_;
  std::atomic<std::size_t> excluded_bytes_ = 0;
  std::atomic<pthread_t> early_thread_{};
  pthread_t opener_{};
  std::atomic<bool> has_invited_ = false;
  std::unordered_map<int, std::deque<Sent>> sent_;  ///< those that may be unreceived
  std::unordered_map<int, Invitation> received_;
};

}  // namespace tutti::mpi
