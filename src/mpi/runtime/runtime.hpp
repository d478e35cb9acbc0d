#pragma once

#include <optional>

#include "coll/nbc/operation.hpp"
#include "mpi/runtime/cluster.hpp"
#include "mpi/runtime/message_comms.hpp"
#include "mpi/runtime/requests.hpp"
#include "mpi/runtime/summary.hpp"
#include "native/bootstrap.hpp"
#include "native/types/datatypes.hpp"

namespace tutti::mpi {

/// All of Tutti's state in one process. It is never destroyed, as the MPI may call back into it until the very end.
struct Runtime {
  Runtime(Settings agreed, Tuning tuning, std::unique_ptr<NodeMap> node_map);

  const Settings settings;
  /// Whether anything is to be done for a call that goes to the MPI.
  const bool watches_passed_calls = settings.summary || settings.reproducible || settings.gpus.needs_staging;
  std::optional<PrivateComm> private_comm;
  LazyEngine engine;
  Datatypes datatypes;
  Communicators communicators;
  progress::Progress progress;
  Requests requests{progress};
  NbcOperations nbc_operations{progress};
  std::optional<Cluster> cluster;             ///< if Tutti runs collectives that span nodes in this job
  std::optional<MessageComms> message_comms;  ///< on all ranks or on none
  CallCounts calls;
  PassedMessages passed_messages;
  void (*poll_checker)() = nullptr;  ///< if set, every wait calls it now and then
};

/// Set from MPI_Init on, if Tutti could start. No call reaches the binding while it is null, or after MPI_Finalize.
inline constinit Runtime* runtime = nullptr;

/// The communicator whose handler gets the error of a request that was made on `comm`, which may have been freed.
CommHandle comm_for_errors(CommHandle comm);

/// MPI's code for a result. It is MPI_SUCCESS for a fault that the program's MPI would let through.
int error_code_of(Result result);

}  // namespace tutti::mpi
