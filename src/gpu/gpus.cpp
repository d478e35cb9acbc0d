#include "gpu/gpus.hpp"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.hpp"

namespace tutti::gpu {
namespace {

bool cpu_can_read(const void* address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace

std::unique_ptr<Gpus> Gpus::load(const std::string& folder, std::string& reason) {
  void* plug_in = dlopen((folder + "/cuda.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = plug_in != nullptr ? dlsym(plug_in, "tutti_gpu_driver") : nullptr;
  if (entry != nullptr) return std::make_unique<Gpus>(*reinterpret_cast<decltype(&tutti_gpu_driver)>(entry)());
  reason = dlerror();
  return nullptr;
}

Gpu& Gpus::gpu_for(const Allocation& allocation) {
  const auto find = [&] {
    Entry* entry = newest_;
    while (entry != nullptr && entry->context_id != allocation.context_id) entry = entry->older;
    return entry;
  };
  if (Entry* known = find()) return known->gpu;
  const std::scoped_lock lock(mutex_);
  if (Entry* known = find()) return known->gpu;
  Queue* queue = nullptr;
  if (const Failure failure = driver.make_queue(allocation.context, queue))
    throw Error(std::string("cannot use the GPU that holds this buffer: ") + failure);
  return (newest_ = new Entry{allocation.context_id, {driver, *queue, allocation.context_id, counts, options}, newest_})
      ->gpu;
}

Gpu* Gpus::owner_of(const void* address, Allocation& allocation) {
  using enum Allocation::Kind;
  if (host_pages.is_valid() && host_pages.has(address)) return nullptr;
  ++counts.queries;
  if (const Failure failure = driver.locate(address_of(address), allocation)) {
    // A program whose GPU has failed may still want to tell the others.
    if (cpu_can_read(address)) return nullptr;
    throw Error(std::string("CUDA cannot tell where a buffer lies: ") + failure);
  }
  // The driver does not know the free parts of its own pages either.
  if (allocation.kind == host && host_pages.is_valid() && cpu_can_read(address)) host_pages.add(address);
  if (allocation.kind == host || allocation.kind == pinned) return nullptr;
  Gpu& gpu = gpu_for(allocation);
  if (!allocation.copies_synchronize) gpu.follow_programs_copies(address_of(address));
  return &gpu;
}

Gpu& Gpus::start(int turn) {
  Allocation context;
  if (const Failure failure = driver.start(turn, context)) throw Error(std::string("cannot start CUDA: ") + failure);
  return gpu_for(context);
}

void Gpus::finish() {
  for (Entry* entry = newest_; entry != nullptr; entry = entry->older) {
    if (entry->gpu.is_busy()) entry->gpu.finish();
  }
}

}  // namespace tutti::gpu
