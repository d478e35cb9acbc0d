#include "memory/descriptor_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

#include "base/error.hpp"

namespace tutti {
namespace {

Descriptor open_socket(int flags) {
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!result) throw_errno("cannot open a socket for shared memory");
  return result;
}

/// Calls `bind` or `connect` with an abstract address, which is one that starts with a null byte.
bool use_name(decltype(&connect) action, const Descriptor& socket, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return action(socket.get(), reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + length) == 0;
}

bool is_same_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

/// A message of one byte with room for one descriptor.
struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace

Descriptor try_listen(std::string_view name) {
  Descriptor listener = open_socket(SOCK_NONBLOCK);
  if (use_name(bind, listener, name) && listen(listener.get(), SOMAXCONN) == 0) return listener;
  if (errno != EADDRINUSE) throw_errno("cannot offer shared memory on a socket");
  return Descriptor();
}

void send_to_all_waiting(const Descriptor& listener, int descriptor) {
  while (const Descriptor connection{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    if (!is_same_user(connection)) continue;
    DescriptorMessage carrier;
    cmsghdr* header = CMSG_FIRSTHDR(&carrier.message);
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    sendmsg(connection.get(), &carrier.message, MSG_NOSIGNAL);  // the receiver reports a failure
  }
  if (errno != EAGAIN && errno != ECONNABORTED) throw_errno("cannot hand shared memory over");
}

Descriptor try_fetch(std::string_view name) {
  const Descriptor connection = open_socket(0);
  if (!use_name(connect, connection, name)) {
    if (errno == ECONNREFUSED || errno == EINTR) return Descriptor();
    throw_errno("cannot reach the node's shared memory through /proc or a socket");
  }
  if (!is_same_user(connection)) throw Error("the node's shared memory is another user's; run all ranks as one user");
  DescriptorMessage carrier;
  const bool arrived = TEMP_FAILURE_RETRY(recvmsg(connection.get(), &carrier.message, MSG_CMSG_CLOEXEC)) == 1;
  const cmsghdr* header = arrived ? CMSG_FIRSTHDR(&carrier.message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) {
    throw Error("the node's shared memory did not arrive; raise `ulimit -n`");
  }
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return Descriptor(descriptor);
}

}  // namespace tutti
