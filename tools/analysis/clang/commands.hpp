#pragma once

#include <clang/Tooling/CompilationDatabase.h>

#include "analysis/parse.hpp"

namespace tutti::analysis {

/// A command for each file, by which Clang only parses it. Throws Error if there is none, or a file is unfit.
std::vector<clang::tooling::CompileCommand> commands_for(const Sources& sources);

}  // namespace tutti::analysis
