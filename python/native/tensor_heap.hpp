#pragma once

#include "base/settings.hpp"
#include "memory/heap.hpp"

namespace tutti::python {

/// Under `shared_heap`, has PyTorch put large tensors into the shared heap from now on, and returns that. Null without
/// the setting. Throws Error if the system refuses a heap.
Heap* tensor_heap(const Settings& settings);

}  // namespace tutti::python
