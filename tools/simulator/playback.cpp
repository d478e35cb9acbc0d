#include "simulator/playback.hpp"

#include <cmath>
#include <queue>
#include <unordered_map>

#include "base/error.hpp"

namespace tutti::tools {
namespace {

class Playback final : Flows::Listener {
 public:
  Playback(const Pattern& pattern, const NodeCosts& costs, Flows& flows)
      : pattern_(pattern),
        flows_(flows),
        cpus_(std::min<double>(pattern.cpus, pattern.segments * pattern.bundle)),
        overhead_(costs.overhead_seconds),
        further_overhead_(overhead_ * std::max(pattern.bundle / cpus_ - 1, 0.0)),
        parties_(pattern.parties),
        runs_(static_cast<std::size_t>(pattern.parties) * pattern.segments) {}

  double run() {
    const double start = end_ = flows_.now();
    for (int run = 0; run < std::min(pattern_.lanes, pattern_.segments) * pattern_.parties; ++run)
      add(start, Event::begin, run);
    set_alarm();
    flows_.set_grain(grain_);
    flows_.run(*this);
    if (!std::ranges::all_of(runs_, &Run::has_ended)) throw Error("a schedule has stalled");
    return end_ - start;
  }

 private:
  static constexpr int none = -1;

  struct Event {
    enum Kind : std::uint8_t { begin, departure, arrival };

    double time;
    std::uint32_t serial;
    Kind kind;
    int subject;  ///< a run that begins, or else a message

    bool operator<(const Event& later) const { return std::tie(later.time, later.serial) < std::tie(time, serial); }
  };

  struct Party {
    double busy_until = 0;
    int oldest_segment = 0;
  };

  /// One party's schedule for one segment.
  struct Run {
    Schedule schedule;
    std::vector<int> unmatched;  ///< messages to it of which only the send or only the receive has started
    int pending = 0;
    bool has_ended = false;
  };

  /// The messages from one node to another follow each other in one flow.
  struct Connection {
    int flow;
    double latency;
    int first = none;
    int last = none;
    double started_at = 0;
    double lag = 0;  ///< of its message's true start behind the one that the grain gave it
  };

  struct Message {
    int sender;
    int receiver;
    double bytes = 0;
    double sent_at = none;
    double wanted_at = none;
    bool has_arrived = false;
    Connection* connection = nullptr;  ///< null within a node
    int next = none;
  };

  int node_of(int run) const { return run % pattern_.parties / pattern_.parties_per_node; }
  bool is_eager(const Message& message) const {
    return !pattern_.waits_for_peer && message.bytes <= NodeCosts::eager_bytes * pattern_.bundle;
  }
  void add(double time, Event::Kind kind, int subject) { events_.push({time, serial_++, kind, subject}); }

  void set_alarm() {
    if (!events_.empty() && events_.top().time < alarm_) flows_.set_alarm(alarm_ = events_.top().time);
  }

  void on_alarm() noexcept override {
    const double until = flows_.now() + grain_;
    if (alarm_ <= until) alarm_ = HUGE_VAL;
    while (!events_.empty() && events_.top().time <= until) {
      const auto [time, serial, kind, subject] = events_.top();
      events_.pop();
      kind == Event::begin       ? begin(time, subject)
      : kind == Event::departure ? depart(time, subject)
                                 : arrive(time, subject);
    }
    set_alarm();
  }

  void on_end(int flow) noexcept override {
    Connection& connection = *by_flow_[flow];
    const Message& message = messages_[connection.first];
    const double time = flows_.now() + connection.lag;
    add(time + connection.latency, Event::arrival, connection.first);
    adapt_grain(time + connection.latency - connection.started_at);
    if ((connection.first = message.next) != none) start_flow(time, connection);
    settle(time, message.sender);
    set_alarm();
  }

  /// SimGrid shares the links out anew at each distinct moment, so moments count as one within a small part of the time
  /// that messages take. The slow ones weigh more in that, as they do in the result.
  void adapt_grain(double message_seconds) {
    recent_seconds_ += (message_seconds - recent_seconds_) / 256;
    recent_squares_ += (message_seconds * message_seconds - recent_squares_) / 256;
    if (const double wanted = std::max(0.02 * recent_squares_ / recent_seconds_, 1e-10);
        wanted < 0.8 * grain_ || wanted > 1.25 * grain_)
      flows_.set_grain(grain_ = wanted);
  }

  void begin(double time, int run) {
    runs_[run].schedule = pattern_.generate(run % pattern_.parties, run / pattern_.parties);
    resume(time, run);
  }

  void settle(double time, int run) {
    if (--runs_[run].pending == 0) resume(time, run);
  }

  void resume(double time, int index) {
    Run& run = runs_[index];
    const int party = index % pattern_.parties;
    double& now = parties_[party].busy_until;
    now = std::max(now, time);
    while (const Step* step = run.schedule.next()) {
      if (step->kind == Step::Kind::wait && run.pending > 0) return;
      const double bytes = step->cells.count * pattern_.cell_bytes;
      if (bytes == 0) continue;
      if (step->kind == Step::Kind::send) {
        send(now += overhead_, index, index - party + step->peer, bytes);
      } else if (step->kind == Step::Kind::receive) {
        receive(now, index - party + step->peer, index);
      }
      now += step->has_peer() ? further_overhead_ : bytes / NodeCosts::bytes_per_second / cpus_;
    }
    if (run.pending > 0) return;
    run.has_ended = true;
    end_ = std::max(end_, now);
    int& oldest = parties_[party].oldest_segment;
    for (; oldest < pattern_.segments && runs_[oldest * pattern_.parties + party].has_ended; ++oldest) {
      if (const int next = oldest + pattern_.lanes; next < pattern_.segments)
        add(now, Event::begin, next * pattern_.parties + party);
    }
  }

  /// The first message between the two that lacks this half, or a new one.
  int match(int sender, int receiver, double Message::*half) {
    std::vector<int>& unmatched = runs_[receiver].unmatched;
    const auto found = std::ranges::find_if(
        unmatched, [&](int one) { return messages_[one].sender == sender && messages_[one].*half == none; });
    if (found != unmatched.end()) {
      const int index = *found;
      unmatched.erase(found);
      return index;
    }
    if (unused_.empty()) {
      unused_.push_back(static_cast<int>(messages_.size()));
      messages_.emplace_back();
    }
    messages_[unmatched.emplace_back(unused_.back())] = {sender, receiver};
    unused_.pop_back();
    return unmatched.back();
  }

  void send(double time, int sender, int receiver, double bytes) {
    const int index = match(sender, receiver, &Message::sent_at);
    Message& message = messages_[index];
    message.bytes = bytes;
    message.sent_at = time;
    ++runs_[sender].pending;
    if (const int from = node_of(sender), to = node_of(receiver); from != to) {
      const auto [entry, is_new] = connections_.try_emplace(std::uint64_t(from) << 32 | to);
      message.connection = &entry->second;
      if (is_new) {
        entry->second = {static_cast<int>(by_flow_.size()), flows_.path(from, to).latency_seconds};
        by_flow_.push_back(message.connection);
      }
    }
    if (is_eager(message)) return add(time, Event::departure, index);
    if (message.wanted_at != none) shake_hands(index);
  }

  void receive(double time, int sender, int receiver) {
    const int index = match(sender, receiver, &Message::wanted_at);
    Message& message = messages_[index];
    message.wanted_at = time;
    ++runs_[receiver].pending;
    if (message.has_arrived) add(time, Event::arrival, index);
    if (message.sent_at != none && !is_eager(message)) shake_hands(index);
  }

  void shake_hands(int index) {
    const Message& message = messages_[index];
    const double hop = message.connection != nullptr ? message.connection->latency + overhead_ : 0;
    add(std::max(message.sent_at + hop, message.wanted_at) + hop, Event::departure, index);
  }

  void depart(double time, int index) {
    const Message& message = messages_[index];
    if (message.connection == nullptr) {
      add(time + NodeCosts::latency_seconds + message.bytes / NodeCosts::bytes_per_second, Event::arrival, index);
      return settle(time, message.sender);
    }
    Connection& connection = *message.connection;
    const bool is_idle = connection.first == none;
    connection.last = (is_idle ? connection.first : messages_[connection.last].next) = index;
    if (is_idle) start_flow(time, connection);
  }

  void start_flow(double time, Connection& connection) {
    const Message& message = messages_[connection.first];
    connection.lag = (connection.started_at = time) - flows_.now();
    flows_.start(connection.flow, node_of(message.sender), node_of(message.receiver),
                 std::llround(message.bytes + NodeCosts::header_bytes * pattern_.bundle));
  }

  void arrive(double time, int index) {
    Message& message = messages_[index];
    message.has_arrived = true;
    if (message.wanted_at == none) return;
    unused_.push_back(index);
    double& busy_until = parties_[message.receiver % pattern_.parties].busy_until;
    busy_until = std::max(busy_until, time) + overhead_;
    settle(time, message.receiver);
  }

  const Pattern& pattern_;
  Flows& flows_;
  double cpus_;
  double overhead_;
  double further_overhead_;  ///< of the rest of a bundle, which overlaps with its flow
  std::vector<Party> parties_;
  std::vector<Run> runs_;  ///< by segment, then by party
  std::vector<Message> messages_;
  std::vector<int> unused_;
  std::unordered_map<std::uint64_t, Connection> connections_;
  std::vector<Connection*> by_flow_;
  std::priority_queue<Event> events_;
  std::uint32_t serial_ = 0;
  double alarm_ = HUGE_VAL;
  double end_ = 0;
  // Of the latest messages.
  double recent_seconds_ = 0;
  double recent_squares_ = 0;
  double grain_ = 1e-10;
};

}  // namespace

double play_back(const Pattern& pattern, const NodeCosts& costs, Flows& flows) {
  return Playback(pattern, costs, flows).run();
}

}  // namespace tutti::tools
