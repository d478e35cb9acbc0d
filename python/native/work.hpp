#pragma once

#include <torch/csrc/distributed/c10d/Work.hpp>

#include "group/store.hpp"
#include "tensors.hpp"

namespace tutti::python {

/// The handle of one call, which the backend returns to PyTorch.
class Work final : public c10d::Work {
 public:
  /// `results` are what its future holds.
  Work(int rank, c10d::OpType type, const char* title, Tensors results);

  /// Whether any call of any group has failed after it was started.
  static inline std::atomic<bool> any_has_failed = false;

  /// If set, `wait` calls it first, so that the waiting thread does the work. The timeout is 0 if the wait has none.
  std::function<void(Timeout)> make_progress;

  /// Completes the call. `failure` is null on success, and a tutti::Error becomes a DistBackendError.
  void end(const std::exception_ptr& failure, int source = -1);

  bool wait(std::chrono::milliseconds timeout) override;
  int sourceRank() const override { return source_; }
  Tensors result() override { return results_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }
  /// Its value is a c10d::WorkResult.
  c10::intrusive_ptr<c10::ivalue::Future> getFutureResult() override;

 private:
  Tensors results_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  std::atomic<int> source_ = -1;
};

[[noreturn]] void throw_backend_error(const std::string& cause);

}  // namespace tutti::python
