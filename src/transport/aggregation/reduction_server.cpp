#include "transport/aggregation/reduction_server.hpp"

#include <algorithm>
#include <cmath>

#include "transport/aggregator.hpp"

namespace tutti::aggregation {
namespace {

using namespace std::chrono_literals;

constexpr auto authentication_timeout = 5s;
constexpr std::size_t most_unauthenticated = 512;
/// A connection whose context was closed stays open until the client has read that, which an idle one does only in its
/// next call.
constexpr std::size_t most_dismissed = 16384;
/// A bidder must be this many times busier than a context's holder to evict it, or the context would keep changing
/// hands.
constexpr double lead_to_evict = 2;

}  // namespace

/// The load decays with a time constant of one second.
double ReductionServer::Context::busyness_at(Time now) const {
  return busyness * std::exp(-std::chrono::duration<double>(now - rated).count());
}

void ReductionServer::connect(int number, Time now) {
  Connection& connection = connections[number] = {};
  connection.since_ = now;
  connection.nonce_ = Secret::random();
  connection.output.add({.kind = Kind::challenge}, connection.nonce_);
}

void ReductionServer::refuse(Connection& connection, const std::string& reason, Time now) {
  connection.output.add({.kind = Kind::refusal}, std::as_bytes(std::span(reason)));
  connection.is_ending = true;
  connection.state_ = Connection::State::unauthenticated;
  connection.since_ = now;
}

void ReductionServer::receive(int number, Bytes bytes, Time now) {
  Connection& connection = connections.at(number);
  const auto is_heard = [&] { return !connection.is_ending && connection.state_ != Connection::State::dismissed; };
  if (is_heard()) connection.input_.add(bytes);
  try {
    while (is_heard()) {
      const bool is_member = connection.state_ == Connection::State::member;
      const std::optional<Frame> frame =
          connection.input_.take_frame(is_member ? limits_.piece_bytes : most_greeting_bytes);
      if (!frame) return;
      is_member ? add_part(connection, *frame, now) : handshake(number, *frame, now);
    }
  } catch (const Error& error) {
    log_(number, std::string("refused: ") + error.what());
    connection.state_ == Connection::State::member ? close_context(connection.ticket_, error.what(), now)
                                                   : refuse(connection, error.what(), now);
  }
  connection.input_ = {};
}

void ReductionServer::handshake(int number, const Frame& frame, Time now) {
  Connection& connection = connections.at(number);
  const auto hello = frame.as<Hello>(Kind::hello);
  if (!secret_.confirms(hello, connection.nonce_)) throw Error("the secret is wrong");
  Welcome welcome{0, limits_.piece_bytes, limits_.pieces};
  if (hello.members >= 2 && hello.members <= limits_.members && hello.member < hello.members) {
    const auto found = contexts_.find(hello.ticket != 0 ? hello.ticket : open_context(hello, now));
    if (found != contexts_.end() && found->second.members.size() == hello.members &&
        found->second.members[hello.member] < 0) {
      found->second.members[hello.member] = number;
      connection.state_ = Connection::State::member;
      connection.member_ = hello.member;
      connection.ticket_ = welcome.ticket = found->first;
      if (hello.ticket == 0) log_(number, "has a context for " + std::to_string(hello.members) + " nodes");
    }
  }
  welcome.proof = secret_.prove(welcome, hello.nonce);
  connection.output.add({.kind = Kind::welcome}, bytes_of(welcome));
  connection.is_ending = welcome.ticket == 0;
}

std::uint64_t ReductionServer::open_context(const Hello& hello, Time now) {
  const double busyness = hello.busyness > 0 ? std::min(hello.busyness, 1e9) : 0;
  if (contexts_.size() >= limits_.contexts) {
    const auto idlest = std::ranges::min_element(contexts_, {}, [&](const auto& entry) {
      return entry.second.is_in_call || !entry.second.rounds.empty() ? HUGE_VAL : entry.second.busyness_at(now);
    });
    const Context& holder = idlest->second;
    if (holder.is_in_call || !holder.rounds.empty() || busyness <= lead_to_evict * holder.busyness_at(now)) return 0;
    close_context(idlest->first, "", now);
  }
  std::uint64_t ticket = 0;
  std::memcpy(&ticket, Secret::random().data(), sizeof ticket);
  contexts_[ticket |= 1] = {.members = std::vector<int>(hello.members, -1), .busyness = busyness, .rated = now};
  return ticket;
}

void ReductionServer::add_part(Connection& connection, const Frame& frame, Time now) {
  const Head& head = frame.head;
  if (head.kind != Kind::part) throw Error("a frame is out of place");
  if (find_reduce_kernel(head.op, head.element, Simd::baseline) == nullptr ||
      head.bytes % element_bytes(head.element) != 0)
    throw Error("an operator does not fit its data");
  const std::size_t window_bytes = std::size_t{limits_.pieces} * (limits_.piece_bytes + sizeof head);
  if (connection.waiting_parts_ == limits_.pieces || connection.output.bytes().size() > 2 * window_bytes)
    throw Error("a member has sent more than it may");

  Context& context = contexts_.at(connection.ticket_);
  const std::size_t members = context.members.size();
  if (connection.waiting_parts_ == context.rounds.size())
    context.rounds.push_back({head, std::vector<std::vector<std::byte>>(members), std::vector<bool>(members)});
  Round& round = context.rounds[connection.waiting_parts_++];
  if (head.bytes != round.head.bytes || head.op != round.head.op || head.element != round.head.element ||
      (head.flags & Head::ends_call) != (round.head.flags & Head::ends_call))
    throw Error("the nodes disagree on a reduction");
  round.parts[connection.member_].assign(frame.body.begin(), frame.body.end());
  round.wants_result[connection.member_] = (head.flags & Head::wants_no_result) == 0;
  if (++round.arrived == members) complete(context, now);
}

/// Reduces in the members' order, whoever came first.
void ReductionServer::complete(Context& context, Time now) {
  static const Simd simd = choose_simd("auto");
  Round& round = context.rounds.front();
  std::vector<const void*> operands(round.parts.size());
  std::ranges::transform(round.parts, operands.begin(), [](const std::vector<std::byte>& part) { return part.data(); });
  std::vector<std::byte>& total = round.parts[0];
  find_reduce_kernel(round.head.op, round.head.element, simd)(total.data(), operands.data(), operands.size(),
                                                              total.size() / element_bytes(round.head.element));
  for (std::size_t member = 0; member < context.members.size(); ++member) {
    Connection& connection = connections.at(context.members[member]);
    connection.output.add({.kind = Kind::result}, round.wants_result[member] ? Bytes(total) : Bytes());
    --connection.waiting_parts_;
  }
  context.is_in_call = (round.head.flags & Head::ends_call) == 0;
  context.busyness = context.busyness_at(now) + load_of(total.size()) - (context.is_in_call ? load_of(0) : 0);
  context.rated = now;
  context.rounds.pop_front();
}

void ReductionServer::close_context(std::uint64_t ticket, const std::string& fault, Time now) {
  const auto node = contexts_.extract(ticket);
  bool has_told = false;
  for (const int number : node.mapped().members) {
    if (number < 0) continue;
    if (!std::exchange(has_told, true)) log_(number, "has its context no more");
    Connection& connection = connections.at(number);
    connection.waiting_parts_ = 0;
    // Closing the connection now could lose output that the client has yet to read.
    connection.state_ = Connection::State::dismissed;
    connection.since_ = now;
    connection.output.add({.kind = fault.empty() ? Kind::revoked : Kind::refusal}, std::as_bytes(std::span(fault)));
  }
}

void ReductionServer::disconnect(int number, Time now) {
  const Connection& connection = connections.at(number);
  if (connection.state_ == Connection::State::member) {
    const Context& context = contexts_.at(connection.ticket_);
    close_context(connection.ticket_,
                  context.is_in_call || !context.rounds.empty() ? "another node has left in the middle of a call" : "",
                  now);
  }
  connections.erase(number);
}

std::vector<int> ReductionServer::patrol(Time now) {
  const bool beats = now - last_heartbeat_ >= 1s;
  if (beats) last_heartbeat_ = now;
  std::vector<int> to_close;
  std::vector<std::pair<Time, int>> unauthenticated;
  std::vector<std::pair<Time, int>> dismissed;
  for (auto& [number, connection] : connections) {
    if (beats && connection.waiting_parts_ > 0 && connection.output.bytes().empty()) connection.output.add(Head{});
    if (connection.state_ == Connection::State::dismissed) dismissed.emplace_back(connection.since_, number);
    if (connection.state_ != Connection::State::unauthenticated) continue;
    now - connection.since_ > authentication_timeout ? to_close.push_back(number)
                                                     : void(unauthenticated.emplace_back(connection.since_, number));
  }
  for (const auto& [some, most] :
       {std::pair(&unauthenticated, most_unauthenticated), std::pair(&dismissed, most_dismissed)}) {
    if (some->size() <= most) continue;
    std::ranges::sort(*some);
    for (std::size_t i = 0; i < some->size() - most; ++i) to_close.push_back((*some)[i].second);
  }
  return to_close;
}

}  // namespace tutti::aggregation
