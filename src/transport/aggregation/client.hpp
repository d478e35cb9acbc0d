#pragma once

#include <deque>

#include "base/waiter.hpp"
#include "transport/aggregation/secret.hpp"
#include "transport/aggregation/sockets.hpp"
#include "transport/aggregator.hpp"

namespace tutti::aggregation {

/// The Aggregator that uses the reduction server, `tutti aggregate`. A member keeps one connection to the server for as
/// long as it has a context.
class Client final : public Aggregator {
 public:
  Client(std::string endpoint, Secret secret, Waiter::Options waiting)
      : endpoint_(std::move(endpoint)), secret_(secret), waiter_({true, waiting.poll_mpi, false}) {}

  /// Throws Error unless the server answers, and has the same secret.
  void try_server();

  bool takes(const Reduction& reduction, bool is_native) const override;
  bool may_be_narrow() const override { return true; }
  Bid bid(Position position, double busyness) override;
  bool join(Position position, std::uint64_t ticket) override;
  void leave() override;
  void start(const Piece& piece) override;
  bool finish() override;

 private:
  struct Awaited {
    std::span<std::byte> result;
    bool is_first;
  };

  void connect();
  Welcome handshake(Hello hello);
  Frame next_frame(std::size_t most_bytes, std::chrono::seconds timeout);

  std::string endpoint_;
  Secret secret_;
  Waiter waiter_;
  Descriptor socket_;
  Stream input_;
  Stream output_;
  int member_ = -1;
  bool is_unreachable_ = false;
  std::deque<Awaited> awaited_;
};

}  // namespace tutti::aggregation
