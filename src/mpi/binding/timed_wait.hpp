#pragma once

// What <tutti/wait.h> does.
namespace tutti::mpi {

int timed_waitsome(int incount, void* requests, double seconds, int* outcount, int* indices, void* statuses);

/// It is made on the first call, and is readable then. Throws Error.
int event_descriptor();

/// For an event loop whose last `timed_waitsome` has found nothing.
double seconds_until_next_look();

/// From now on short nonblocking sends within the node can be cancelled too.
void keep_sends_cancellable();

}  // namespace tutti::mpi
