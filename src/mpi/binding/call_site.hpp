#pragma once

#include "mpi/binding/dispatch.hpp"

namespace tutti::mpi {

/// The return address of a call in the program's own code, past any language binding or profiling tool that it has come
/// through.
Word call_site(Caller caller, std::size_t symbol);

}  // namespace tutti::mpi
