#pragma once

#include "coll/shm/channel.hpp"
#include "coll/shm/tree_peers.hpp"

namespace tutti {

/// A barrier within a call, which also tells every rank whether any has raised its hand. Arrivals climb the inward tree
/// and the release comes down the outward one, so a rank watches O(log P) flags. Each flag has one line and needs no
/// lease: nobody arrives again before its readers have passed.
class Gate {
 public:
  Gate(Channel& channel, const Neighbourhood& neighbours)
      : channel_(channel),
        up_(neighbours.inward.family(neighbours.inward.first())),
        releaser_(neighbours.outward.family(neighbours.outward.first()).parent) {}

  struct Passage {
    Gate& gate;
    Ticket ticket;
    Tree::Family up;
    bool hand;
    std::size_t heard = 0;
    bool arrived = false;
    bool passed = false;

    bool ready() { return passed = passed || gate.advance(*this); }
    /// Whether any rank has raised its hand.
    bool result() const { return hand; }
  };

  /// All ranks pass the same number of times in a call.
  Passage pass(bool hand = false) { return pass_up(up_, hand); }

  /// The same with arrivals that climb another tree over the same groups.
  Passage pass_through(const Tree& inward) { return pass_up(inward.family(inward.first()), false); }

 private:
  Passage pass_up(Tree::Family up, bool hand) {
    last_ = {channel_.call(), last_.call == channel_.call() ? last_.step + 1 : 0};
    return {*this, channel_.ticket(last_.step), up, hand};
  }

  bool advance(Passage& passage) {
    for (; passage.heard < passage.up.children.size(); ++passage.heard) {
      const Signal& child = channel_.watch(passage.up.children[passage.heard]).arrived;
      if (!child.is(passage.ticket)) return false;
      passage.hand |= child.hand();
    }
    if (releaser_ != Tree::nobody) {
      if (!std::exchange(passage.arrived, true)) channel_.own_ring().arrived.raise(passage.ticket, passage.hand);
      const Signal& release = channel_.watch(releaser_).released;
      if (!release.is(passage.ticket)) return false;
      passage.hand = release.hand();
    }
    channel_.own_ring().released.raise(passage.ticket, passage.hand);
    return true;
  }

  Channel& channel_;
  Tree::Family up_;
  int releaser_;
  Ticket last_;
};

}  // namespace tutti
