#pragma once

#include "memory/heap.hpp"

/// The heap to which libtutti-heap.so sends large blocks, or null if the library passes all to the next allocator.
extern "C" tutti::Heap* tutti_shared_heap();
