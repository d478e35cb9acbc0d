#pragma once

#include "analysis/program.hpp"

namespace tutti::analysis {

struct Sources {
  std::string database;            ///< a compile_commands.json, or empty
  std::vector<std::string> files;  ///< with a database, empty stands for all of its C and C++ files
  std::vector<std::string> flags;  ///< for the compiler, after the database's
};

/// Parses the files on all cores. Throws Error, after Clang's messages on standard error, unless all can be parsed.
Program parse(const Sources& sources);

}  // namespace tutti::analysis
