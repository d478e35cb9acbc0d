#pragma once

namespace tutti::mpi {

/// Which of Tutti's functions the program, or a library before Tutti, has replaced with its own. Those usually call the
/// host's PMPI function, which must never see one of Tutti's requests or requests to send.
struct Interposition {
  /// Looks at the calls on messages only if those matter.
  explicit Interposition(bool p2p);

  bool takes_requests = false;
  bool takes_messages = false;
};

}  // namespace tutti::mpi
