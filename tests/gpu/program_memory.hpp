// Memory as a program gets it from CUDA: from the double, or from the machine's driver if the library path has no
// other.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace tutti::gpu_test {

/// Calls the driver. A program that was linked to it would switch Tutti's GPU support on in every test.
template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<int (*)(Arguments...)>(library != nullptr ? dlsym(library, name) : nullptr);
  if (function == nullptr) throw std::runtime_error(std::string("no CUDA driver has ") + name);
  if (const int code = function(arguments...); code != 0)
    throw std::runtime_error(std::string(name) + " failed with " + std::to_string(code));
}

enum class Where : std::uint8_t {
  host,
  device,
  pooled,   ///< from cuMemAllocAsync, which has no context and no IPC handle
  managed,  ///< and prefetched to the GPU
  managed_on_cpu,
  pinned,
};

/// Makes the GPU whose turn it is this thread's.
void use_gpu(int turn);

/// Frees all of that GPU's memory, and gives it a new context.
void reset_gpu(int turn);

class ProgramMemory {
 public:
  ProgramMemory(Where where, std::size_t bytes);
  ProgramMemory(const ProgramMemory&) = delete;
  ProgramMemory& operator=(const ProgramMemory&) = delete;
  ~ProgramMemory();  // NOLINT(bugprone-exception-escape): the test should end then

  unsigned char* data() const { return data_; }

  /// Like cudaMemcpy, this may return before the data has landed.
  void write(std::size_t offset, const void* from, std::size_t bytes) const;
  /// This waits for those writes and for nothing else.
  void read(std::size_t offset, void* to, std::size_t bytes) const;

 private:
  Where where_;
  unsigned char* data_ = nullptr;
};

}  // namespace tutti::gpu_test
