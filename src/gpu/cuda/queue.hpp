#pragma once

#include <cuda.h>

#include <mutex>
#include <vector>

#include "gpu/driver.hpp"

namespace tutti::gpu {

Failure failure_of(CUresult result);

/// A stream and the kernels, in one of the program's contexts.
class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(CUcontext context) : context_(context) {}
  Failure prepare();

  BusId bus_id() override { return bus_id_; }
  bool has_kernels() override { return reduce_ != nullptr; }
  Address allocate(Space space, std::size_t bytes) override;
  void release(Space space, Address block) override;
  Failure copy(Address to, Address from, std::size_t bytes) override;
  Failure run(const Moves& moves, unsigned count, unsigned blocks_per_move) override;
  Failure run(const Reduce& reduce, unsigned blocks) override;
  Failure mark(void*& event) override;
  Failure test(void* event, bool& has_passed) override;
  bool share(Address base, Handle& handle) override;
  Address open(const Handle& handle) override;
  void close(Address base) override;

 private:
  /// Makes the call in this queue's context, and leaves the thread's current context as it was.
  template <class Call>
  CUresult within(Call call) const;
  Failure launch(CUfunction kernel, const void* arguments, unsigned columns, unsigned rows);

  CUcontext context_;
  CUstream stream_ = nullptr;
  CUfunction move_ = nullptr;
  CUfunction reduce_ = nullptr;
  BusId bus_id_{};
  std::mutex mutex_;
  std::vector<CUevent> idle_events_;
};

}  // namespace tutti::gpu
