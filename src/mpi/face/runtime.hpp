#pragma once

#include <optional>

#include "mpi/face/cluster.hpp"
#include "mpi/face/datatypes.hpp"
#include "mpi/face/requests/requests.hpp"
#include "mpi/face/summary.hpp"

namespace tutti::mpi {

/// All of Tutti's state in one process. It is never destroyed, as the host may call back into it until the very end.
struct Runtime {
  Runtime(Settings agreed, Tuning tuning, std::unique_ptr<NodeMap> node_map);

  const Settings settings;
  std::optional<PrivateComm> private_comm;
  LazyEngine engine;
  Predefined predefined;
  Datatypes datatypes;
  Communicators communicators;
  Requests requests;
  std::optional<Cluster> cluster;  ///< if Tutti runs collectives that span nodes in this job
  CallCounts calls;
};

/// Set from MPI_Init to MPI_Finalize, if Tutti could start. While it is null every call goes to the host.
inline constinit Runtime* runtime = nullptr;

/// Drives the host, and the checks if there are any.
void poll_while_waiting();

/// To be called before the host's MPI_Init.
void expect_start() noexcept;

/// Says once, if it is so, that the host was started behind Tutti's back.
void explain_absence() noexcept;

/// Starts Tutti once the host is up, or says why it cannot. Collective over MPI_COMM_WORLD.
void start() noexcept;

/// Whether it has, even in vain.
bool has_started() noexcept;

}  // namespace tutti::mpi
