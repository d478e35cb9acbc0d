#pragma once

#include "check/observer/observer.hpp"

// What the binding knows of `--profile`. A run without it has no part of it on a fast path.

namespace tutti::mpi {

struct Profiler;

/// Set while calls are profiled.
inline constinit Profiler* profiler = nullptr;

inline bool is_profiling() { return profiler != nullptr; }

/// Times a call, if calls are profiled, and passes it to `check_call`.
Result profile_call(DecodedCall& call);

/// Collective over the world.
void start_profiling(NativeBootstrap& world);

/// Writes the file. Collective over the world.
void stop_profiling();

}  // namespace tutti::mpi
