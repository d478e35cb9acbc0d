#pragma once

#include <torch/csrc/distributed/c10d/Work.hpp>

#include "group/store.hpp"
#include "tensors.hpp"

namespace tutti::python {

/// What a call returns to PyTorch.
class Work final : public c10d::Work {
 public:
  /// `results` are what its future holds.
  Work(int rank, c10d::OpType type, const char* title, Tensors results);

  /// Whether a call has failed on its way, in any group.
  static inline std::atomic<bool> any_has_failed = false;

  /// If set, a thread that waits calls it first, to do the work itself. It gets 0 if the wait names no limit.
  std::function<void(Patience)> lend_a_hand;

  /// `failure` may be null. An Error of Tutti's becomes a DistBackendError.
  void end(const std::exception_ptr& failure, int source = -1);

  bool wait(std::chrono::milliseconds timeout) override;
  int sourceRank() const override { return source_; }
  Tensors result() override { return results_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }

 private:
  Tensors results_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  std::atomic<int> source_ = -1;
};

[[noreturn]] void throw_backend_error(const std::string& cause);

}  // namespace tutti::python
