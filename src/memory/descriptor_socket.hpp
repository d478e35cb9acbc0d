#pragma once

#include <string_view>

#include "base/descriptor.hpp"

// Passes a file descriptor between processes of one user, over an abstract Unix socket. Failures throw Error.

namespace tutti {

/// A listening socket, or none if another process has the name.
Descriptor try_listen(std::string_view name);

/// Sends `descriptor` to every process of this user that has connected so far. It does not block.
void send_to_all_waiting(const Descriptor& listener, int descriptor);

/// Waits for the descriptor that the name's owner sends. None if nobody listens there.
Descriptor try_fetch(std::string_view name);

}  // namespace tutti
