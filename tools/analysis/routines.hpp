#pragma once

#include "analysis/program.hpp"

namespace tutti::analysis {

/// What the checker knows of one of MPI's functions. The numbers are those of arguments.
struct Routine {
  enum class Output : char {
    nothing,
    own,         ///< differs between the ranks of `comm`
    agreed,      ///< is the same on all of them
    size,        ///< of `comm`
    same_group,  ///< a communicator of the same ranks
    part,        ///< a communicator of those with one `colour`, or of one node
    subset,      ///< a communicator of ranks that the checker cannot tell
  };

  int comm = none;  ///< or a window or file, which count as a duplicate of theirs
  Output output = Output::nothing;
  int out = none;
  int type = none;  ///< one that counts on every rank
  int root = none;
  int op = none;
  int colour = none;
  int second_out = none;
  bool frees = false;         ///< `comm` is a pointer
  bool is_collective = true;  ///< without `comm`, over the world
};

/// Null if the function is none that matters. It knows the nonblocking, persistent, large-count and profiling forms.
const Routine* find_routine(std::string_view function);

/// The name without what does not count when ranks' calls are matched.
std::string_view matching_name(std::string_view function);

inline bool is_mpi(std::string_view function) { return matching_name(function).starts_with("MPI_"); }

}  // namespace tutti::analysis
