#pragma once

#include "mpi/binding.hpp"
#include "mpi/face/host.hpp"
#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/refusal.hpp"

// What the rest of the face knows of `--profile`. Like the checker, the profiler sees calls as machine words on their
// way to the usual wrappers, so a run without it has no part of it on a fast path.

namespace tutti::mpi {

struct Profiler;

/// Set while calls are profiled.
inline constinit Profiler* profiler = nullptr;

/// The Observer of a profiled run. It passes calls on through the checker's, if there is one.
int profile_call(const Target& target, const Words& words, const void* site);

/// Collective over the world.
void start_profiling(HostBootstrap& world);

/// Writes the file. Collective over the world.
void stop_profiling();

// These tell the profiler, which must be on, what has become of this thread's current call.

/// `none` says that it runs over a nonblocking engine.
void note_refusal(Refusal reason);
void note_send_descriptor();
void note_ipc();
void note_compression();

}  // namespace tutti::mpi
