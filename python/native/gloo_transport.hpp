#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "model/tuning.hpp"
#include "transport/transport.hpp"

namespace tutti::python {

/// A transport over the sends and receives of a Gloo backend. Several may share a backend if their tags differ.
std::unique_ptr<Transport> make_gloo_transport(c10::intrusive_ptr<c10d::Backend> gloo);

/// Replaces what a tuning says about the network with Gloo's costs.
void tune_for_gloo(Tuning& tuning);

}  // namespace tutti::python
