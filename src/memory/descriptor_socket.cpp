#include "memory/descriptor_socket.hpp"

#include <cstring>

#include "base/error.hpp"

namespace tutti {
namespace {

Descriptor open_socket() {
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!result) throw_errno("cannot open a socket for shared memory");
  return result;
}

bool is_same_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

/// A message of one byte with room for one descriptor.
struct Envelope {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace

Descriptor listen_anonymously(SocketName& name) {
  Descriptor listener = open_socket();
  name = {.address = {.sun_family = AF_UNIX}, .length = sizeof name.address};
  auto* address = reinterpret_cast<sockaddr*>(&name.address);
  if (bind(listener.get(), address, sizeof(sa_family_t)) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), address, &name.length) != 0) {
    throw_errno("cannot offer shared memory on a socket");
  }
  return listener;
}

Descriptor connect_to(const SocketName& name) {
  Descriptor connection = open_socket();
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&name.address), name.length) != 0) {
    throw_errno("cannot reach the shared memory of the node's first rank through /proc or a socket");
  }
  return connection;
}

void send_to_all_waiting(const Descriptor& listener, int descriptor) {
  while (const Descriptor connection{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    if (!is_same_user(connection)) continue;
    Envelope envelope;
    cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    sendmsg(connection.get(), &envelope.message, MSG_NOSIGNAL);  // the receiver reports a failure
  }
  if (errno != EAGAIN) throw_errno("cannot hand shared memory over");
}

Descriptor receive_descriptor(const Descriptor& connection) {
  Envelope envelope;
  const bool arrived = recvmsg(connection.get(), &envelope.message, MSG_CMSG_CLOEXEC) == 1;
  const cmsghdr* header = arrived ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) {
    throw Error("the node's first rank did not hand its shared memory over; run all ranks as one user");
  }
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return Descriptor(descriptor);
}

}  // namespace tutti
