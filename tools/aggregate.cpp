// `tutti aggregate`: the sockets around the reduction server.
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "failure.hpp"
#include "transport/aggregation/reduction_server.hpp"
#include "transport/aggregation/sockets.hpp"

namespace tutti::tools {
namespace {

using namespace aggregation;
using Clock = std::chrono::steady_clock;

/// `ask` is getsockname or getpeername.
std::string address_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  char host[NI_MAXHOST] = "?";
  char port[NI_MAXSERV] = "?";
  if (ask(socket, address, &length) == 0)
    getnameinfo(address, length, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Descriptor listen_on(const std::string& endpoint) {
  const Addresses addresses = resolve(endpoint);
  Descriptor listener = make_socket(*addresses);
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (addresses->ai_family == AF_INET6) setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof yes);
  if (bind(listener.get(), addresses->ai_addr, addresses->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0)
    throw_errno("cannot listen on " + endpoint);
  return listener;
}

class Server {
 public:
  Server(Descriptor listener, Secret secret, ReductionServer::Limits limits)
      : listener_(std::move(listener)),
        board_(secret, limits, [this](int number, const std::string& text) { log(number, text); }) {}

  [[noreturn]] void run() {
    for (Clock::time_point next_patrol;;) {
      watches_ = {{Clock::now() >= deaf_until_ ? listener_.get() : -1, POLLIN}};
      for (const auto& [number, connection] : board_.connections)
        watches_.push_back({number, static_cast<short>(connection.output.bytes().empty() ? POLLIN : POLLIN | POLLOUT)});
      poll(watches_.data(), watches_.size(), 500);
      now_ = Clock::now();
      for (const pollfd& watch : std::span(watches_).subspan(1)) {
        if ((watch.revents & ~POLLOUT) == 0) continue;
        const std::optional<Bytes> bytes = read_some(watch.fd);
        bytes ? board_.receive(watch.fd, *bytes, now_) : drop(watch.fd);
      }
      const bool has_newcomers = watches_[0].revents != 0;
      if (has_newcomers) admit();
      std::vector<int> doomed;
      if (has_newcomers || now_ >= next_patrol) {
        doomed = board_.patrol(now_);
        next_patrol = now_ + std::chrono::milliseconds(500);
      }
      for (auto& [number, connection] : board_.connections) {
        if (!flush(number, connection.output) || (connection.is_ending && connection.output.bytes().empty()))
          doomed.push_back(number);
      }
      for (const int number : doomed) drop(number);
    }
  }

 private:
  void admit() {
    for (int count = 0; count < 64; ++count) {
      const int number = accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      // Without descriptors the listener would be ready for ever.
      if (number < 0 && (errno == EMFILE || errno == ENFILE)) deaf_until_ = now_ + std::chrono::milliseconds(200);
      if (number < 0) return;
      tune_socket(number);
      peers_[number] = {Descriptor(number), address_of(number, getpeername)};
      board_.connect(number, now_);
    }
  }

  void drop(int number) {
    if (!peers_.contains(number)) return;
    board_.disconnect(number, now_);
    peers_.erase(number);
  }

  /// Strangers must not fill the disk.
  void log(int number, const std::string& text) {
    constexpr int most_lines_a_second = 50;
    if (now_ - log_second_ >= std::chrono::seconds(1)) std::tie(log_second_, logged_lines_) = std::pair(now_, 0);
    if (++logged_lines_ <= most_lines_a_second) say(peers_.at(number).second + ' ' + text);
  }

  Descriptor listener_;
  ReductionServer board_;
  std::map<int, std::pair<Descriptor, std::string>> peers_;
  std::vector<pollfd> watches_;
  Clock::time_point now_;
  Clock::time_point deaf_until_;
  Clock::time_point log_second_;
  int logged_lines_ = 0;
};

}  // namespace

void aggregate(const AggregateOptions& options) {
  if (options.listen.empty() || options.secret.empty())
    throw_usage("the server lacks its address or its secret; give --listen ADDRESS:PORT and --secret FILE");
  if (!parse_endpoint(options.listen))
    throw_usage("--listen cannot be '" + options.listen + "'; use ADDRESS:PORT, such as 10.0.0.1:7070");
  ReductionServer::Limits limits{.contexts = static_cast<std::size_t>(options.contexts)};
  const std::optional<std::size_t> buffer = parse_bytes(options.buffer);
  if (!buffer || *buffer < 8 * kib || *buffer > limits.pieces * most_piece_bytes)
    throw_usage("--buffer cannot be '" + options.buffer + "'; use a size from 8K to 8M");
  limits.piece_bytes = static_cast<std::uint32_t>(*buffer / limits.pieces);
  const Secret secret = Secret::read(options.secret);

  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  Descriptor listener = listen_on(options.listen);
  fmt::print("listening on {}\n", address_of(listener.get(), getsockname));
  std::fflush(stdout);
  Server(std::move(listener), secret, limits).run();
}

}  // namespace tutti::tools
