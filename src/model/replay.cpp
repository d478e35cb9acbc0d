#include "model/replay.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"

namespace tutti {
namespace {

/// Flows on one link are interleaved in packets. A message has at most `most_packets`, each of at least
/// `least_packet_bytes`.
constexpr int most_packets = 4;
constexpr double least_packet_bytes = 16 * kib;

class Replay {
 public:
  Replay(const Level& level, const Traffic& traffic, int segments)
      : level_(level),
        traffic_(traffic),
        segments_(segments),
        cell_bytes_(traffic.row_bytes / traffic.segments / traffic.cells),
        burst_(level[Term::burst](0)),
        queue_(level.has_contention ? level[Term::queue](0) * (traffic.nodes - 2) : 0),
        runs_(static_cast<std::size_t>(segments) * traffic.nodes),
        cpus_(static_cast<std::size_t>(traffic.leaders) * traffic.nodes),
        outward_(traffic.nodes, -burst_),
        inward_(outward_),
        last_senders_(traffic.nodes) {}

  double run() {
    for (int run = 0; run < std::min(traffic_.lanes, segments_) * traffic_.nodes; ++run) add(0, Event::start, run);
    while (!events_.empty()) {
      const Event event = events_.top();
      events_.pop();
      if (event.kind == Event::packet) {
        send_packet(event.time, event.subject, event.other);
      } else if (event.kind == Event::start) {
        const int segment = event.subject / traffic_.nodes;
        runs_[event.subject].schedule = traffic_.generate(
            {event.subject % traffic_.nodes, traffic_.nodes, 0, traffic_.cells, Position::variant_of(segment)});
        resume(event.time, event.subject);
      } else {
        busy_flows_ -= --flows_[{event.other, event.subject % traffic_.nodes}].under_way == 0;
        if (Run& run = runs_[event.subject]; run.awaited[event.other]-- > 0 && --run.pending == 0)
          resume(event.time, event.subject);
      }
    }
    return end_ + (level_.has_contention ? level_[Term::skew](0) * (traffic_.nodes - 2) : 0);
  }

  std::size_t events() const { return serial_; }

 private:
  struct Event {
    enum Kind : std::uint8_t { start, arrival, packet };

    double time;
    std::size_t serial;
    Kind kind;
    int subject;  ///< a run, or the node that sends a packet
    int other;    ///< the node at the other end

    bool operator<(const Event& later) const { return std::tie(later.time, later.serial) < std::tie(time, serial); }
  };

  /// One node's schedule for one segment.
  struct Run {
    Schedule schedule;
    std::map<int, int> awaited;  ///< by sender: receives started, less messages that have come
    int pending = 0;
  };

  struct Message {
    int run;  ///< that receives it
    double bytes;
    int packets;
    int sent = 0;
  };

  /// The messages from one node to another.
  struct Flow {
    std::deque<Message> unsent;
    int under_way = 0;  ///< messages that have not arrived
  };

  void add(double time, Event::Kind kind, int subject, int other = 0) {
    events_.push({time, serial_++, kind, subject, other});
  }

  void resume(double time, int index) {
    Run& run = runs_[index];
    const int node = index % traffic_.nodes;
    double& now = cpus_[index % cpus_.size()];
    now = std::max(now, time);
    while (const Step* step = run.schedule.next()) {
      const double bytes = step->cells.count * cell_bytes_;
      if (step->kind == Step::Kind::wait && run.pending > 0) return;
      if (bytes == 0) continue;
      if (step->kind == Step::Kind::receive) {
        run.pending += ++run.awaited[step->peer] > 0;
      } else if (step->kind == Step::Kind::send) {
        now += level_[Term::overhead](bytes);
        auto& [flow, under_way] = flows_[{node, step->peer}];
        busy_flows_ += under_way++ == 0;
        if (flow.empty()) add(now, Event::packet, node, step->peer);
        flow.push_back({index - node + step->peer, bytes,
                        static_cast<int>(std::clamp<double>(bytes / least_packet_bytes, 1, most_packets))});
      } else {
        now += level_[Term::copy](bytes);
      }
    }
    if (run.pending > 0) return;
    end_ = std::max(end_, now);
    if (const int next = index + traffic_.lanes * traffic_.nodes; next < std::ssize(runs_))
      add(now, Event::start, next);
  }

  void send_packet(double time, int from, int to) {
    std::deque<Message>& flow = flows_[{from, to}].unsent;
    Message& message = flow.front();
    const auto queue_at = [&](double& free, Term term, double credit) {
      return free = std::max(free, time - credit) + level_[term](message.bytes) / message.packets;
    };
    double done = std::max(time, queue_at(outward_[from], Term::gap, burst_));
    if (level_.has_contention) {
      if (std::exchange(last_senders_[to], from) != from && inward_[to] > time)
        queue_at(inward_[to], Term::incast, burst_);
      // Busy flows get equal parts of the shared resources. One short message's part is already in its latency.
      const Curve& crowd = level_[Term::crowd];
      const double shared = (busy_flows_ * crowd(message.bytes) - crowd(0)) / message.packets;
      done = std::max({done, queue_at(inward_[to], Term::gap, burst_), time + shared});
      queue_at(outward_[to], Term::back, burst_);
      queue_at(inward_[from], Term::back, burst_);
    }
    if (++message.sent == message.packets) {
      add(done + level_[Term::latency](message.bytes) + queue_, Event::arrival, message.run, from);
      flow.pop_front();
    }
    if (!flow.empty()) add(done, Event::packet, from, to);
  }

  const Level& level_;
  const Traffic& traffic_;
  int segments_;
  double cell_bytes_;
  double burst_;
  double queue_;
  std::vector<Run> runs_;  ///< by segment, then by node
  // The time at which each CPU and link is free again.
  std::vector<double> cpus_;
  std::vector<double> outward_;
  std::vector<double> inward_;
  int busy_flows_ = 0;
  std::vector<int> last_senders_;  ///< to each node
  std::map<std::pair<int, int>, Flow> flows_;
  std::priority_queue<Event> events_;
  std::size_t serial_ = 0;
  double end_ = 0;
};

}  // namespace

double replay(const Level& network, const Traffic& traffic) {
  constexpr std::size_t enough_events = 4000;
  Replay first(network, traffic, 1);
  const double one = first.run();
  if (traffic.segments == 1) return one;
  // An even number, since some schedules alternate between two trees.
  const int few = static_cast<int>(std::max<std::size_t>(round_down(enough_events / first.events(), 2), 2));
  if (traffic.segments <= 3 * few) return Replay(network, traffic, traffic.segments).run();
  const double early = Replay(network, traffic, few).run();
  const double later = Replay(network, traffic, 2 * few).run();
  return later + (later - early) / few * (traffic.segments - 2 * few);
}

}  // namespace tutti
