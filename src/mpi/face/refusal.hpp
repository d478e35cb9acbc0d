#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tutti::mpi {

/// Why a call goes to the host. Each is the same on all ranks of the call.
enum class Refusal : std::uint8_t {
  none,
  intercommunicator,
  beyond_node,
  no_ring,
  being_freed,
  switched_off,
  foreign_reduction,
  large_element,
};

inline constexpr std::array<std::string_view, 8> refusal_texts = {
    "",
    "intercommunicator",
    "ranks on another node or in another job",
    "no shared memory left for the communicator",
    "communicator being freed",
    "switched off",
    "operator not defined on the datatype",
    "elements too large",
};

}  // namespace tutti::mpi
