#pragma once

#include "coll/shm/context.hpp"

namespace tutti {

/// How the ranks of a pipeline learn that a step's notes are there.
enum class Pace : std::uint8_t {
  free,   ///< each watches the flags that it needs, and goes on as soon as it can
  gated,  ///< all pass the gate after posting, so that no rank watches P flags
};

/// What a rank awaits between posting in a step and reading in it. All ranks have consumed the earlier steps by then.
/// The result says whether the loop must go on for the sake of a rank that has `more` to post.
template <Pace pace>
auto all_posted(Context& context, std::uint32_t step, bool more) {
  struct Nothing {
    bool more;
    bool ready() const { return true; }
    bool result() const { return more; }
  };
  struct Passage : Gate::Passage {
    Channel& channel;
    std::uint32_t step;
    bool result() const {
      channel.note_all_reached(step);
      return hand;
    }
  };
  if constexpr (pace == Pace::free) {
    return Nothing{more};
  } else {
    return Passage{context.gate.pass(more), context.channel, step};
  }
}

/// The note of `peer`, after `all_posted`.
template <Pace pace>
auto paced_note(Channel& channel, int peer, std::uint32_t step) {
  struct Posted {
    const Note& note;
    bool ready() const { return true; }
    const Note& result() const { return note; }
  };
  if constexpr (pace == Pace::free) {
    return channel.note(peer, step);
  } else {
    return Posted{channel.inspect(peer).note({channel.call(), step})};
  }
}

}  // namespace tutti
