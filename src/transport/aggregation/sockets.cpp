#include "transport/aggregation/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/per_thread.hpp"
#include "base/text.hpp"

namespace tutti::aggregation {

Addresses resolve(const std::string& endpoint) {
  const auto parts = parse_endpoint(endpoint);
  if (!parts) throw Error("'" + endpoint + "' is not HOST:PORT");
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(parts->first.c_str(), std::to_string(parts->second).c_str(), &hints, &first);
      code != 0)
    throw Error("the host '" + parts->first + "' cannot be found: " + gai_strerror(code));
  return {first, freeaddrinfo};
}

Descriptor make_socket(const addrinfo& address) {
  Descriptor made(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!made) throw_errno("a socket cannot be made");
  return made;
}

void tune_socket(int socket) {
  const auto set = [&](int level, int option, int value) { setsockopt(socket, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 20);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  // Keep-alive probes are not sent while data is unacknowledged.
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 50'000);
}

bool flush(int socket, Stream& output) {
  const Bytes bytes = output.bytes();
  if (bytes.empty()) return true;
  const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent > 0) output.drop(sent);
  return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

std::optional<Bytes> read_some(int socket) {
  auto& room = per_thread<std::vector<std::byte>, Stream>();
  room.resize(64 << 10);
  const ssize_t bytes = recv(socket, room.data(), room.size(), 0);
  if (bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  return Bytes(room).first(std::max<ssize_t>(bytes, 0));
}

}  // namespace tutti::aggregation
