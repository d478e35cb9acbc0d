#pragma once

#include "base/function_ref.hpp"
#include "model/tuning.hpp"

// docs/formats.md has the format. Every version that was released must stay readable.

namespace tutti {

/// Throws Error for any fault, naming the line and the cause. `vet` throws Error if a rule's method does not exist.
Tuning parse_tuning(std::string_view text, FunctionRef<void(const TeamShape&, const TunedRule&)> vet);

/// Without comments, the text is the same for tunings that mean the same.
std::string print_tuning(const Tuning& tuning, bool with_comments = true);

/// Such as "staged chunk=16K".
std::string print_method(const Method& method, bool between_nodes);

/// Such as "64K", or "max" for no limit.
std::string print_size(std::size_t bytes);

}  // namespace tutti
