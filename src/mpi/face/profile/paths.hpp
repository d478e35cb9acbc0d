#pragma once

#include "mpi/face/refusal.hpp"
#include "profile/profile.hpp"

namespace tutti::mpi {

/// The way that a call has taken, as a number.
struct Path {
  enum class Kind : std::uint8_t {
    unknown,
    on_node,        ///< `index` is in the algorithm table
    between_nodes,  ///< in `hier_algorithm_names`
    refused,        ///< a Refusal
    nbc_engine,
    rendezvous,
    either,  ///< a receive, whose sender chooses
    without_p2p,
    not_consigned,
    never_consigned,
    over_ipc,
    compressed,
  };

  Kind kind = Kind::unknown;
  std::uint8_t index = 0;

  std::uint16_t number() const { return static_cast<std::uint16_t>(static_cast<int>(kind) << 8 | index); }
  static Path from_number(std::uint16_t number) {
    return {static_cast<Kind>(number >> 8), static_cast<std::uint8_t>(number)};
  }

  /// Fills in the algorithm and the reason.
  void name_in(profile::Entry& entry) const;
};

}  // namespace tutti::mpi
