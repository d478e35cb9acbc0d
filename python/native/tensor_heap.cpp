#include "tensor_heap.hpp"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include "base/error.hpp"

namespace tutti::python {
namespace {

Heap* the_heap = nullptr;

class HeapAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    void* block = bytes >= Heap::least_block_bytes ? the_heap->allocate(bytes) : nullptr;
    if (block == nullptr) block = c10::alloc_cpu(bytes);
    c10::profiledCPUMemoryReporter().New(block, bytes);
    return {block, block, release, c10::Device(c10::DeviceType::CPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }

 private:
  static void release(void* block) {
    if (block == nullptr) return;
    c10::profiledCPUMemoryReporter().Delete(block);
    the_heap->contains(block) ? the_heap->release(block) : c10::free_cpu(block);
  }
};

}  // namespace

Heap* tensor_heap(const Settings& settings) {
  if (!settings.shared_heap) return nullptr;
  static Heap* const heap = [&] {
    the_heap = Heap::create(Heap::allowed_capacity_bytes(settings.heap_bytes));
    if (the_heap == nullptr)
      throw Error("the system refuses a shared heap; unset TUTTI_SHARED_HEAP, or raise `ulimit -fnv`");
    // Tensors may outlive every static object.
    c10::SetCPUAllocator(new HeapAllocator);
    return the_heap;
  }();
  return heap;
}

}  // namespace tutti::python
