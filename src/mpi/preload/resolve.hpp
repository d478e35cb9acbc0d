#pragma once

#include <atomic>

#include "mpi/binding.hpp"

namespace tutti::mpi {

/// The slow way of one symbol's calls: to the wrapper in the face for the program's MPI, or else to whatever would have
/// got them without Tutti.
struct Detour {
  const char* name;
  Function function;
  Form form;
  void* jump;  ///< the symbol's atomic pointer, which the first call sets to the target unless there is an observer
  std::atomic<void*> target = nullptr;

  int take(const Words& words, const void* site);
};

}  // namespace tutti::mpi
