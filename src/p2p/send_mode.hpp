#pragma once

#include <cstdint>

namespace tutti::p2p {

enum class SendMode : std::uint8_t {
  standard,
  synchronous,  ///< it is done only when a receive has matched it
  buffered,     ///< it is done at once, and a copy travels
  ready,        ///< as a standard send
  copied,       ///< a standard send whose buffer is free as soon as it has started
  detached,     ///< as a buffered send, but MPI_Buffer_detach does not wait for it
};

}  // namespace tutti::p2p
