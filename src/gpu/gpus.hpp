#pragma once

#include <array>
#include <string>

#include "gpu/gpu.hpp"

namespace tutti::gpu {

/// The GPUs of one process, found by the memory that the program has on them. Thread-safe. It must outlive the blocks
/// of their pools. Its destructor does not call the driver, which the program may have reset.
class Gpus {
 public:
  /// Null if the plug-in or its driver is missing, which `reason` then says.
  static std::unique_ptr<Gpus> load(const std::string& folder, std::string& reason);

  explicit Gpus(Driver& plug_in) : driver(plug_in), host_pages(plug_in.host_pages()) {}

  /// Null for memory that the CPU can use as it is. Throws Error.
  Gpu* owner_of(const void* address, Allocation& allocation);

  /// For a program that has no context of its own. Throws Error.
  Gpu& start(int turn);

  /// Waits for the work that nobody has waited for. Throws Error.
  void finish();

  Driver& driver;
  HostPages& host_pages;
  Counts counts;
  Gpu::Options options;  ///< to be set before the first GPU is used

 private:
  struct Entry {
    std::uint64_t context_id;
    Gpu gpu;
    Entry* older;
  };

  Gpu& gpu_for(const Allocation& allocation);

  std::mutex mutex_;
  std::atomic<Entry*> newest_ = nullptr;
};

}  // namespace tutti::gpu
