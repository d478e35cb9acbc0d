#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>

#include "transport/aggregation/secret.hpp"

namespace tutti::aggregation {

/// The logic of `tutti aggregate`, without sockets: it takes each connection's input, and leaves replies in its
/// `output`.
class ReductionServer {
 public:
  using Time = std::chrono::steady_clock::time_point;

  struct Limits {
    std::size_t contexts = 16;
    std::uint32_t members = 256;  ///< of one context
    std::uint32_t piece_bytes = 32 << 10;
    std::uint32_t pieces = 8;
  };

  struct Connection {
    Stream output;
    /// No more input is read, and the connection closes once its output is sent or it times out.
    bool is_ending = false;

   private:
    friend class ReductionServer;
    enum class State : std::uint8_t { unauthenticated, member, dismissed };

    State state_ = State::unauthenticated;
    Time since_;
    Digest nonce_{};
    Stream input_;
    std::uint64_t ticket_ = 0;
    std::uint32_t member_ = 0;
    std::size_t waiting_parts_ = 0;
  };

  /// `log` gets a connection's number and a line of text, for each context opened or closed and each refusal.
  ReductionServer(Secret secret, Limits limits, std::function<void(int, const std::string&)> log)
      : secret_(secret), limits_(limits), log_(std::move(log)) {}

  void connect(int number, Time now);
  void receive(int number, Bytes bytes, Time now);
  /// Also frees the connection's context.
  void disconnect(int number, Time now);

  /// To be called about once a second, and after `connect`. Returns the connections that are to be closed now.
  std::vector<int> patrol(Time now);

  std::size_t contexts_in_use() const { return contexts_.size(); }

  std::map<int, Connection> connections;

 private:
  /// The reduction of one piece, with a part from each member.
  struct Round {
    Head head;
    std::vector<std::vector<std::byte>> parts;
    std::vector<bool> wants_result;
    std::uint32_t arrived = 0;
  };

  struct Context {
    std::vector<int> members;  ///< their connections, or -1
    std::deque<Round> rounds;
    bool is_in_call = false;
    double busyness = 0;
    Time rated;

    double busyness_at(Time now) const;
  };

  void handshake(int number, const Frame& frame, Time now);
  std::uint64_t open_context(const Hello& hello, Time now);
  void add_part(Connection& connection, const Frame& frame, Time now);
  void complete(Context& context, Time now);
  void close_context(std::uint64_t ticket, const std::string& fault, Time now);
  static void refuse(Connection& connection, const std::string& reason, Time now);

  Secret secret_;
  Limits limits_;
  std::function<void(int, const std::string&)> log_;
  std::map<std::uint64_t, Context> contexts_;
  Time last_heartbeat_;
};

}  // namespace tutti::aggregation
