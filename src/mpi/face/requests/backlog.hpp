#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "mpi/face/requests/carriers.hpp"
#include "mpi/face/requests/message.hpp"

namespace tutti::mpi {

/// What a receive or a probe asks for. `serial` tells the communicator from others that have had its handle.
struct Pattern {
  MPI_Comm comm;
  std::uint64_t serial;
  int source;
  int tag;
};

/// A message that Tutti has matched on the host before the program has received it.
struct Matched {
  MPI_Comm comm;
  std::uint64_t serial;
  MPI_Status status;    ///< with the true length
  MPI_Message message;  ///< the null one if it has been opened, and `content` holds it
  RequestToSend content;
};

/// A probe can learn the length behind a request to send only by receiving that. Such messages wait here, with all that
/// their sender sent before them, and every receive and probe looks here before it asks the host.
class UnexpectedQueue {
 public:
  UnexpectedQueue(Carriers carriers, PrivateComm& private_comm) : carriers_(carriers), private_comm_(private_comm) {}

  bool is_empty() const { return waiting_.empty(); }

  /// The first message that fits, or null.
  const Matched* find(const Pattern& pattern) const;
  std::optional<Matched> take(const Pattern& pattern);

  /// Whether a message of which the host has told has to be opened.
  bool may_be_rts(const MPI_Status& status, const Addresses& addresses) const;

  /// Moves the messages of one source here, up to the first with the pattern's tag.
  void fetch(const Pattern& pattern, const Addresses& addresses);

  /// Receives the message if it may be a request to send.
  void open(Matched& matched, const Addresses& addresses);

  /// The handle that MPI_Mprobe gives the program.
  MPI_Message lend(const Matched& matched);

  /// What such a handle stands for, unless it is the host's own. The handle becomes the null one.
  std::optional<Matched> redeem(MPI_Message& handle);

 private:
  Carriers carriers_;
  PrivateComm& private_comm_;
  std::list<Matched> waiting_;
  std::unordered_map<MPI_Message, Matched> lent_;
};

}  // namespace tutti::mpi
