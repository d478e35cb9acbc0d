#pragma once

#include "native/functions.hpp"

namespace tutti::mpi {

/// The line of Python that this thread is running, as an address from `enter_script`. 0 if there is none. It takes the
/// interpreter's lock, so the caller has to be one that will take it anyway.
Word python_site();

}  // namespace tutti::mpi
