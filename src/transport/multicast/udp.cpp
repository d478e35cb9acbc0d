#include "transport/multicast/udp.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace tutti {
namespace {

std::string choose_interface(const std::string& wanted) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_errno("the network interfaces cannot be listed");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  constexpr unsigned usable = IFF_UP | IFF_RUNNING | IFF_MULTICAST;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
        (each->ifa_flags & (usable | IFF_LOOPBACK)) == usable && (wanted == "auto" || wanted == each->ifa_name))
      return each->ifa_name;
  }
  throw Error(wanted == "auto" ? "no network interface can multicast" : "no interface '" + wanted + "' can multicast");
}

class UdpGroup final : public Datagrams {
 public:
  UdpGroup(std::uint64_t key, const std::string& interface)
      : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
    if (!socket_) throw_errno("a UDP socket cannot be made");
    // 239.192.0.0/14 is for use within an organization. The ports lie below those that the kernel hands out.
    group_ = {AF_INET, htons(20000 + (key >> 32) % 12000), {htonl(0xefc00000 | (key & 0x3ffff))}};
    const ip_mreqn membership{group_.sin_addr, {}, static_cast<int>(if_nametoindex(interface.c_str()))};
    set(SOL_SOCKET, SO_REUSEADDR, 1);
    set(SOL_SOCKET, SO_RCVBUF, static_cast<int>(mib));
    // With a larger send buffer the interface's own queue may overflow, and drop the MPI's packets too.
    set(SOL_SOCKET, SO_SNDBUF, static_cast<int>(64 * kib));
    set(IPPROTO_IP, IP_MULTICAST_TTL, 1);
    set(IPPROTO_IP, IP_MULTICAST_LOOP, 0);
    set(IPPROTO_IP, IP_MULTICAST_IF, membership);
    set(IPPROTO_IP, IP_ADD_MEMBERSHIP, membership);
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&group_), sizeof group_) != 0)
      throw_errno("the multicast port is taken");

    ifreq link{};
    interface.copy(link.ifr_name, IFNAMSIZ - 1);
    int granted = 0;
    socklen_t length = sizeof granted;
    if (ioctl(socket_.get(), SIOCGIFMTU, &link) != 0 ||
        getsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &granted, &length) != 0)
      throw_errno("the multicast socket cannot be examined");
    constexpr int header_bytes = 28;
    packet_bytes_ = std::min(link.ifr_mtu, 9000) - header_bytes;
    // The kernel doubles what it grants, to allow for its own records.
    buffer_bytes_ = granted / 2;
    packet_.resize(packet_bytes_ + 1);
  }

  std::size_t packet_bytes() const override { return packet_bytes_; }
  std::size_t buffer_bytes() const override { return buffer_bytes_; }

  bool send(std::span<const std::byte> head, std::span<const std::byte> body) override {
    iovec parts[] = {{shifted(head.data(), 0), head.size()}, {shifted(body.data(), 0), body.size()}};
    const msghdr message{.msg_name = &group_, .msg_namelen = sizeof group_, .msg_iov = parts, .msg_iovlen = 2};
    // Any other failure is a lost packet.
    return sendmsg(socket_.get(), &message, 0) >= 0 || (errno != EAGAIN && errno != EINTR);
  }

  std::span<const std::byte> receive() override {
    const ssize_t bytes = recv(socket_.get(), packet_.data(), packet_.size(), 0);
    return bytes >= 0 ? std::span(packet_.data(), bytes) : std::span<std::byte>();
  }

 private:
  template <class Value>
  void set(int level, int option, const Value& value) {
    if (setsockopt(socket_.get(), level, option, &value, sizeof value) != 0)
      throw_errno("the multicast group cannot be joined");
  }

  Descriptor socket_;
  sockaddr_in group_{};
  std::size_t packet_bytes_ = 0;
  std::size_t buffer_bytes_ = 0;
  std::vector<std::byte> packet_;
};

}  // namespace

std::unique_ptr<Datagrams> join_udp_group(std::uint64_t key, const std::string& interface) {
  return std::make_unique<UdpGroup>(key, choose_interface(interface));
}

}  // namespace tutti
