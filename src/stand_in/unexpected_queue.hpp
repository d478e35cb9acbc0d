#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "native/addresses.hpp"
#include "native/private_comm.hpp"
#include "stand_in/message.hpp"

namespace tutti::mpi {

/// What a receive or a probe asks for. `serial` tells the communicator from others that have had its handle.
struct Pattern {
  CommHandle comm;
  std::uint64_t serial;
  int source;
  int tag;
};

/// A message that Tutti has matched on the MPI before the program has received it.
struct Matched {
  CommHandle comm;
  std::uint64_t serial;
  Completion envelope;    ///< its source, tag and true length
  MessageHandle message;  ///< the null one if it has been opened, and `content` holds it
  StandIn content;
};

/// A probe can learn the length behind a stand-in only by receiving that. Such messages wait here, with all that
/// their sender sent before them, and every receive and probe looks here before it asks the MPI.
class UnexpectedQueue {
 public:
  UnexpectedQueue(ChunkedMessages& carrier, PrivateComm& private_comm)
      : carrier_(carrier), private_comm_(private_comm) {}

  bool is_empty() const { return waiting_.empty(); }

  /// The first message that fits, or null.
  const Matched* find(const Pattern& pattern) const;
  std::optional<Matched> take(const Pattern& pattern);

  /// Whether a message of which the MPI has told has to be opened.
  static bool may_be_stand_in(const Completion& envelope, const Addresses& addresses);

  /// Moves the messages of one source here, up to the first with the pattern's tag.
  void fetch(const Pattern& pattern, const Addresses& addresses);

  /// Receives the message if it may be a stand-in.
  void open(Matched& matched, const Addresses& addresses);

  /// The handle that MPI_Mprobe gives the program.
  MessageHandle make_handle(const Matched& matched);

  /// Whether such a handle is Tutti's, and not the MPI's own.
  bool owns(MessageHandle handle) const { return opened_.contains(handle); }

  /// Frees one of Tutti's handles, and returns its message.
  Matched take(MessageHandle handle);

 private:
  ChunkedMessages& carrier_;
  PrivateComm& private_comm_;
  std::list<Matched> waiting_;
  std::unordered_map<MessageHandle, Matched> opened_;
};

}  // namespace tutti::mpi
