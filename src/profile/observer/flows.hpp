#pragma once

#include "profile/observer/profiler.hpp"

// Counts what a rank sends each peer.

namespace tutti::mpi {

/// Before a decoded and valid call that has a communicator. Returns what a persistent one will send at each start.
std::vector<profile::Flow> count_flows(Profiler& state, ThreadProfile& thread, const DecodedCall& call,
                                       const ProfiledComm& comm);

/// After a call that has made a persistent request.
void keep_flows(Profiler& state, const DecodedCall& call, std::vector<profile::Flow> flows);

/// Before MPI_Start or MPI_Startall.
void count_started_flows(Profiler& state, ThreadProfile& thread, const DecodedCall& call);

}  // namespace tutti::mpi
