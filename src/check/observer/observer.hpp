#pragma once

#include "mpi/call/decoded_call.hpp"
#include "native/bootstrap.hpp"

// What the binding knows of `--check`. A run without it has no part of it on a fast path.

namespace tutti::mpi {

struct CheckState;

/// Set while calls are checked.
inline constinit CheckState* check_state = nullptr;

inline bool is_checking() { return check_state != nullptr; }

/// Checks a call, if calls are checked, and runs it.
Result check_call(DecodedCall& call);

/// The threads that appear between these two, around MPI_Init, are not the program's.
void note_threads_before_start();
void note_threads_after_start();
int count_programs_threads();

/// Starts checking on all ranks, or says why it cannot. Collective over the world.
void start_checking(NativeBootstrap& world);

/// Makes sure that all ranks have made the same calls, if they are checked. Collective over the world.
void stop_checking();

}  // namespace tutti::mpi
