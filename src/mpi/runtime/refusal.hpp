#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tutti::mpi {

/// Why a call goes to the MPI. Each is the same on all ranks of the call, but for `revoked`, with which the MPI fails
/// it.
enum class Refusal : std::uint8_t {
  none,
  intercommunicator,
  beyond_node,
  beyond_job,
  no_segment,
  being_freed,
  revoked,
  session,
  null_communicator,
  setting_up,
  switched_off,
  foreign_reduction,
  large_element,
  alone,
  no_team,
  no_heap,
  no_memory,
  user_operator,
  without_messages,
  too_large,
  tuned,
  trial,
  lost_race,
  short_sum,
  gpu_aware,
};

inline constexpr std::array<std::string_view, 25> refusal_texts = {
    "",
    "intercommunicator",
    "ranks on another node",
    "ranks in another job",
    "no shared memory left for the communicator",
    "communicator being freed",
    "communicator revoked",
    "communicator of a session, or of merged groups",
    "null communicator",
    "made by the MPI while Tutti sets the communicator up",
    "switched off",
    "operator not defined on the datatype",
    "elements too large",
    "only one rank",
    "no blocking collective on the communicator yet",
    "a rank's heap is small or out of reach",
    "pending calls hold too much memory",
    "operator of the program's",
    "it needs p2p, which is off for the communicator",
    "blocks too large",
    "faster there, says the tuning file",
    "trial of a race",
    "faster there in a race",
    "short sum among a few ranks between nodes",
    "the MPI takes GPU buffers",
};

}  // namespace tutti::mpi
