#pragma once

#include <vector>

#include "check/record.hpp"

// What a rank that has waited for a while shows of its call and its messages. Ranks are those of the job.

namespace tutti::check {

/// A wildcard for a peer or a tag.
inline constexpr std::int32_t any = -1;
/// MPI_Win_post and MPI_Win_complete count as messages on their window, with these tags.
inline constexpr std::int32_t post_tag = -2;
inline constexpr std::int32_t complete_tag = -3;

/// Messages whose tags have one remainder are counted together, so that the counts stay few.
constexpr std::uint32_t class_of_tag(std::int32_t tag) { return static_cast<std::uint32_t>(tag) % 4096; }

/// Something that a rank has started, and that needs other ranks to end.
struct Need {
  enum class Kind : std::uint8_t { send, receive, collective, shared_lock, exclusive_lock };

  Kind kind = Kind::send;
  bool is_buffered = false;  ///< a send that ends without its receiver
  /// A lock that the rank has for sure, or that it waits for in the call which asks for it.
  bool is_sure = false;
  std::int32_t members = 0;  ///< of the communicator
  std::uint64_t comm = 0;    ///< as in Record
  std::int32_t peer = any;
  std::int32_t tag = any;
  std::uint64_t number = 0;  ///< of a collective, as in Record; of a send, among those of its MessageCount
  Site site;
  Amount amount;

  bool has_wildcard() const { return peer == any || tag == any; }
  /// Whether this receive may match such a message.
  bool may_match(std::uint64_t its_comm, int sender, int its_tag) const {
    return comm == its_comm && (peer == any || peer == sender) &&
           (tag == any || class_of_tag(tag) == class_of_tag(its_tag));
  }
};

/// A rank's messages to and from one peer on one communicator, with tags of one class.
struct MessageCount {
  Need latest_send;           ///< it has the communicator, the peer and a tag even if nothing was sent
  std::int64_t sent = 0;      ///< started, and not cancelled
  std::int64_t received = 0;  ///< ended
};

struct Wait {
  enum class Until : std::uint8_t {
    unknown,   ///< it may end whatever the other ranks do
    all,       ///< of the needs have ended
    both,      ///< the same for a receive and then a send, which may have ended unseen
    one,       ///< of the needs has ended
    finalize,  ///< the rank will start nothing more
  };

  struct Head {
    Site site;
    Callers callers{};
    Until until = Until::unknown;
  } head;
  std::vector<Need> needs;
  std::vector<Need> pending;         ///< its receives, and its open epochs on locks
  std::vector<std::uint64_t> comms;  ///< those on which all its messages are in `counts`, in rising order
  std::vector<MessageCount> counts;
};

}  // namespace tutti::check
