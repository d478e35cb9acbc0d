#pragma once

#include "coll/shm/channel.hpp"
#include "coll/shm/tree_peers.hpp"

namespace tutti {

/// A barrier within a call, which also gives every rank the OR of one bit from each. Arrivals go up the inward tree and
/// the release comes down the outward tree, so a rank polls O(log P) flags. Each flag has one cache line and is reused
/// without a check: no rank arrives again before its readers have passed.
class TreeBarrier {
 public:
  TreeBarrier(Channel& channel, const TreePeers& neighbours)
      : channel_(channel),
        up_(neighbours.inward.family(neighbours.inward.first())),
        releaser_(neighbours.outward.family(neighbours.outward.first()).parent) {}

  struct Awaiter {
    TreeBarrier& barrier;
    SequenceNumber sequence;
    Tree::Family up;
    bool flag_bit;
    std::size_t heard = 0;
    bool arrived = false;
    bool passed = false;

    bool ready() { return passed = passed || barrier.advance(*this); }
    /// The OR of all ranks' bits.
    bool result() const { return flag_bit; }
  };

  /// All ranks pass the same number of times in a call.
  Awaiter pass(bool flag_bit = false) { return pass_up(up_, flag_bit); }

  /// `pass`, with arrivals that go up another tree over the same groups.
  Awaiter pass_through(const Tree& inward) { return pass_up(inward.family(inward.first()), false); }

  /// For counting the algorithms' work.
  std::uint64_t passes() const { return passes_; }

 private:
  Awaiter pass_up(Tree::Family up, bool flag_bit) {
    ++passes_;
    last_ = {channel_.call(), last_.call == channel_.call() ? last_.step + 1 : 0};
    return {*this, channel_.sequence(last_.step), up, flag_bit};
  }

  bool advance(Awaiter& awaiter) {
    for (; awaiter.heard < awaiter.up.children.size(); ++awaiter.heard) {
      const Signal& child = channel_.watch(awaiter.up.children[awaiter.heard]).arrived;
      if (!child.is(awaiter.sequence)) return false;
      awaiter.flag_bit |= child.flag_bit();
    }
    if (releaser_ != Tree::nobody) {
      if (!std::exchange(awaiter.arrived, true))
        channel_.own_segment().arrived.raise(awaiter.sequence, awaiter.flag_bit);
      const Signal& release = channel_.watch(releaser_).released;
      if (!release.is(awaiter.sequence)) return false;
      awaiter.flag_bit = release.flag_bit();
    }
    channel_.own_segment().released.raise(awaiter.sequence, awaiter.flag_bit);
    return true;
  }

  Channel& channel_;
  Tree::Family up_;
  int releaser_;
  SequenceNumber last_;
  std::uint64_t passes_ = 0;
};

}  // namespace tutti
