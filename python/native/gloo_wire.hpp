#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "group/wire.hpp"

namespace tutti::python {

/// The sends and receives of a Gloo backend of the same ranks.
std::unique_ptr<Wire> make_gloo_wire(c10::intrusive_ptr<c10d::Backend> gloo);

}  // namespace tutti::python
