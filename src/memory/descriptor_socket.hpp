#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/descriptor.hpp"

// Passes a file descriptor between processes of one user. Nothing here blocks, and every failure throws Error.

namespace tutti {

struct SocketName {
  sockaddr_un address;
  socklen_t length;
};

/// Listens on an abstract address that the kernel picks, and stores it in `name`.
Descriptor listen_anonymously(SocketName& name);

Descriptor connect_to(const SocketName& name);

/// Sends `descriptor` to every process of this user that has connected so far.
void send_to_all_waiting(const Descriptor& listener, int descriptor);

/// Takes the descriptor that has been sent.
Descriptor receive_descriptor(const Descriptor& connection);

}  // namespace tutti
