#pragma once

#include <cuda.h>

#include <mutex>
#include <string>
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
  bool is_time_sliced() override { return is_time_sliced_; }
  Failure failure_of_kernels() override { return kernels_failure_.empty() ? nullptr : kernels_failure_.c_str(); }
  Failure follow_programs_copies(Address address) override;
  Address allocate(Space space, std::size_t bytes) override;
  void release(Space space, Address block) override;
  Failure copy(Address to, Address from, std::size_t bytes) override;
  Failure run(const Moves& moves, unsigned count, unsigned blocks_per_move) override;
  Failure run(const Reduce& reduce, unsigned blocks) override;
  Failure mark(void*& event) override;
  Failure test(void* event, bool& has_passed) override;
  bool share(Address base, Handle& handle) override;
  Failure open(const Handle& handle, Address& base) override;
  void close(Address base) override;

 private:
  /// Makes the call in this queue's context, so that it disturbs no thread's capture of a graph. The thread's
  /// current context and its mode of capture stay as they were.
  template <class Call>
  CUresult within(Call call) const;
  Failure launch(CUfunction kernel, const void* arguments, unsigned columns, unsigned rows);

  CUcontext context_;
  CUstream stream_ = nullptr;
  CUfunction move_ = nullptr;
  CUfunction reduce_ = nullptr;
  CUevent programs_copies_ = nullptr;
  std::string kernels_failure_;
  BusId bus_id_{};
  bool is_time_sliced_ = true;
  std::mutex mutex_;
  std::vector<CUevent> idle_events_;
};

}  // namespace tutti::gpu
