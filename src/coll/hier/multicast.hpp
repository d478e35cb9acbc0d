#pragma once

#include <functional>

#include "transport/multicast_sender.hpp"
#include "coll/hier/context.hpp"

namespace tutti {

/// A league's broadcasts by multicast among the first leaders of its nodes. The group is formed in the first that
/// suits, and all ranks give it up together unless every leader hears every other.
class Multicast {
 public:
  /// Joins the group that a key stands for. Throws Error.
  using Joiner = std::function<std::unique_ptr<Datagrams>(std::uint64_t key)>;

  explicit Multicast(Joiner joiner) : joiner_(std::move(joiner)) {}

  static bool suits(const Lineup& lineup, std::size_t bytes);

  /// False on all ranks if the call has to go another way.
  bool run(Play& play, const Call& call);

  /// For a new lineup.
  void reset();

  /// Packets that this rank has had to send again, since the last call of this.
  std::uint64_t take_repairs() { return caster_ ? caster_->take_repairs() : 0; }

 private:
  enum class State : std::uint8_t { untried, working, failed };

  bool form(Play& play);

  Joiner joiner_;
  State state_ = State::untried;
  std::size_t segment_bytes_ = 0;
  std::optional<Caster> caster_;
};

}  // namespace tutti
