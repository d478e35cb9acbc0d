// A key-value store. Rank 0 serves it from an event loop, which also has a timer that expires keys. The other ranks are
// clients, and give up on answers that take too long.
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cmath>
#include <map>
#include <optional>
#include <tutti/wait.hpp>

#include "example.hpp"

namespace {

using namespace std::chrono_literals;

constexpr int server = 0;

struct Message {
  /// A get is answered once its key has a value. A client that has given up on it says so.
  enum Kind : int { put, get, give_up, leave } kind;
  int key;
  int value;
};

class Server {
 public:
  explicit Server(int clients) : clients_(clients) {
    const itimerspec every_tenth{{0, 100'000'000}, {0, 100'000'000}};
    timerfd_settime(timer_, 0, &every_tenth, nullptr);
    for (const int descriptor : {timer_, tutti::wait_descriptor().descriptor}) {
      epoll_event event{EPOLLIN, {}};
      epoll_ctl(events_, EPOLL_CTL_ADD, descriptor, &event);
    }
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    close(events_);
    close(timer_);
  }

  /// Ends once all clients have left and all keys have expired, and returns the number of those.
  int run() {
    Message message{};
    std::vector<MPI_Request> requests(1);
    const auto listen = [&] {
      MPI_Irecv(&message, sizeof message, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests.data());
    };
    for (listen(); clients_ > 0 || !entries_.empty();) {
      if (std::uint64_t ticks = 0; read(timer_, &ticks, sizeof ticks) > 0) expire();
      if (const auto completed = tutti::wait_some(requests, 0s); !completed.empty()) {
        serve(completed[0].status.MPI_SOURCE, message);
        listen();
        continue;
      }
      epoll_event event{};
      epoll_wait(events_, &event, 1, static_cast<int>(std::ceil(tutti::wait_descriptor().timeout / 1ms)));
    }
    MPI_Cancel(requests.data());
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
    return expired_;
  }

 private:
  void serve(int client, const Message& message) {
    if (message.kind == Message::put) entries_[message.key] = message.value;
    if (message.kind == Message::get) awaited_[client] = message.key;
    if (message.kind == Message::give_up && awaited_.erase(client) > 0) answer(client, message);
    if (message.kind == Message::leave) --clients_;
    for (auto each = awaited_.begin(); each != awaited_.end();) {
      const auto entry = entries_.find(each->second);
      if (entry != entries_.end()) answer(each->first, {Message::get, entry->first, entry->second});
      each = entry != entries_.end() ? awaited_.erase(each) : std::next(each);
    }
  }

  static void answer(int client, const Message& message) {
    MPI_Send(&message, sizeof message, MPI_BYTE, client, 0, MPI_COMM_WORLD);
  }

  /// Keys last for as long as there are clients.
  void expire() {
    if (clients_ > 0) return;
    expired_ += static_cast<int>(entries_.size());
    entries_.clear();
  }

  int clients_;
  int events_ = epoll_create1(EPOLL_CLOEXEC);
  int timer_ = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
  std::map<int, int> entries_;
  std::map<int, int> awaited_;  ///< keys, by client
  int expired_ = 0;
};

void tell(const Message& message) { MPI_Send(&message, sizeof message, MPI_BYTE, server, 0, MPI_COMM_WORLD); }

std::optional<int> get(int key, std::chrono::duration<double> limit) {
  Message answer{};
  std::vector<MPI_Request> requests(1);
  MPI_Irecv(&answer, sizeof answer, MPI_BYTE, server, 0, MPI_COMM_WORLD, requests.data());
  tell({Message::get, key, 0});
  if (tutti::wait_some(requests, limit).empty()) {
    // Exactly one answer comes: the value, if that is on its way, or else this message.
    tell({Message::give_up, key, 0});
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
  }
  return answer.kind == Message::get ? std::optional(answer.value) : std::nullopt;
}

void work(example::Job& job) {
  const int keys = static_cast<int>(job.number(0, 200, 1, 1e6));
  job.require(job.ranks > 1, "the server needs a client");
  const int clients = job.ranks - 1;
  struct {
    int right, timed_out, expired;
  } own{}, all{};
  if (job.rank == server) {
    own.expired = Server(clients).run();
  } else {
    // Each reads what the next one writes, and at last asks for a key that nobody does.
    for (int round = 0; round < keys; ++round) {
      const int key = round * clients + job.rank - 1;
      const int next = round * clients + job.rank % clients;
      tell({Message::put, key, 3 * key});
      own.right += static_cast<int>(get(next, 60s) == 3 * next);
    }
    own.timed_out += static_cast<int>(!get(-1, 50ms));
    tell({Message::leave, 0, 0});
  }
  MPI_Reduce(&own, &all, 3, MPI_INT, MPI_SUM, server, MPI_COMM_WORLD);
  if (job.rank == server)
    std::printf("%d clients, %d right answers, %d time-outs, %d keys expired\n", clients, all.right, all.timed_out,
                all.expired);
}

}  // namespace

int main(int argc, char** argv) {
  example::Job job(argc, argv, "key_value [KEYS OF EACH CLIENT]");
  try {
    work(job);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
