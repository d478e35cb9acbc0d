#pragma once

#include <cstdint>

namespace tutti::mpi {

/// What has run a call, for the profile.
struct Path {
  enum class Kind : std::uint8_t {
    unknown,
    on_node,        ///< `index` is in the algorithm table
    between_nodes,  ///< `index` is in `hier_algorithm_names`
    refused,        ///< the MPI; `index` is the Refusal
    nonblocking,
    eager,
    rendezvous,
    as_messages,  ///< a collective
    as_sent,      ///< a receive, whose sender chooses
    without_p2p,
    beyond_node,  ///< a message that is the MPI's although p2p is on
    over_ipc,
    compressed,
  };

  Kind kind = Kind::unknown;
  std::uint8_t index = 0;

  std::uint16_t number() const { return static_cast<std::uint16_t>(static_cast<int>(kind) << 8 | index); }
  static Path from_number(std::uint16_t number) {
    return {static_cast<Kind>(number >> 8), static_cast<std::uint8_t>(number)};
  }
};

}  // namespace tutti::mpi
