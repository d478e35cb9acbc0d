#pragma once

#include "coll/select/candidates.hpp"

// What the program behind `tutti tune` asks of a binding. Both come from one build, and nothing here is public. `comm`
// points to an MPI_Comm on which a collective has run.

extern "C" {

/// Fills in where the ranks are, as far as this rank's node shows it, and the number of that node. False if Tutti does
/// not serve the communicator.
bool tutti_survey(const void* comm, tutti::Placement* placement, int* node);

/// From now on the communicator's calls of this collective take this method, whatever their size. All its ranks impose
/// the same between the same two calls.
void tutti_impose(const void* comm, tutti::Collective collective, const char* algorithm, tutti::Knobs knobs);
}
