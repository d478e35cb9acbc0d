#pragma once

#include "base/function_ref.hpp"
#include "coll/call.hpp"

namespace tutti {

/// For tests of races: makes `run` take `factor` times as long, by spinning after it. The spin follows from the fastest
/// call of this `kind` and size, since the latest may have waited for another rank's spin.
Result run_braked(std::size_t factor, std::size_t kind, const Call& call, FunctionRef<Result()> run);

}  // namespace tutti
