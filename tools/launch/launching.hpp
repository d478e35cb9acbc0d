#pragma once

#include <string>

namespace tutti::tools {

/// How the user wants a job started. Both are command lines, as `split_flags` takes them.
struct Launching {
  std::string launcher;  ///< empty for the MPI's own
  std::string flags;
};

}  // namespace tutti::tools
