#pragma once

#include "coll/shm/context.hpp"

namespace tutti {

/// How the ranks of a pipeline learn that a step's headers have been posted.
enum class Pace : std::uint8_t {
  free,   ///< each rank polls the flags that it needs, and goes on as soon as it can
  gated,  ///< all ranks pass the tree barrier after posting, so that none polls P flags
};

/// What a rank awaits between posting in a step and reading in it. Under `gated`, all ranks have consumed the earlier
/// steps by then. The result says whether the loop must go on because a rank has `more` to post.
template <Pace pace>
auto all_posted(Context& context, std::uint32_t step, bool more) {
  struct Nothing {
    bool more;
    bool ready() const { return true; }
    bool result() const { return more; }
  };
  struct Awaiter : TreeBarrier::Awaiter {
    Channel& channel;
    std::uint32_t step;
    bool result() const {
      channel.record_all_reached(step);
      return flag_bit;
    }
  };
  if constexpr (pace == Pace::free) {
    return Nothing{more};
  } else {
    return Awaiter{context.barrier.pass(more), context.channel, step};
  }
}

/// The header of `peer`, after `all_posted`.
template <Pace pace>
auto paced_header(Channel& channel, int peer, std::uint32_t step) {
  struct Posted {
    const Header& header;
    bool ready() const { return true; }
    const Header& result() const { return header; }
  };
  if constexpr (pace == Pace::free) {
    return channel.header(peer, step);
  } else {
    return Posted{channel.posted_header(peer, step)};
  }
}

}  // namespace tutti
