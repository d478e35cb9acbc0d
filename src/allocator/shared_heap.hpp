#pragma once

#include "memory/heap.hpp"

/// The heap to which libtutti-heap.so sends large blocks, or null if it has stepped aside.
extern "C" tutti::Heap* tutti_shared_heap();
