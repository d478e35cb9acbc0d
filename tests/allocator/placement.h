#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// 1 if the kernel says that the address is in a shared mapping of a heap's file, else 0.
int in_shared_heap(const void* address);

#ifdef __cplusplus
}
#endif
