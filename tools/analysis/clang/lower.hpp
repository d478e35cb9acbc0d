#pragma once

#include "analysis/clang/unit.hpp"

namespace tutti::analysis {

/// Translates a function's definition, and has the unit want those that it calls. Empty if Clang gives no graph for it.
std::optional<Function> lower(Unit& unit, const clang::FunctionDecl& definition);

}  // namespace tutti::analysis
