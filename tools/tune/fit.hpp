#pragma once

#include "tune/lab.hpp"

namespace tutti::tools {

/// Measures every level of the machine that the job's ranks span, in some 40 short experiments each.
Model fit_model(Lab& lab);

}  // namespace tutti::tools
