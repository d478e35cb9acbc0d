#include "work.hpp"

#include "base/error.hpp"

namespace tutti::python {
namespace {

std::exception_ptr translated(const std::exception_ptr& failure) try {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    throw_backend_error(error.what());
  }
} catch (...) {
  return std::current_exception();
}

}  // namespace

void throw_backend_error(const std::string& cause) { C10_THROW_ERROR(DistBackendError, "tutti: " + cause); }

Work::Work(int rank, c10d::OpType type, const char* title, Tensors results)
    : c10d::Work(rank, type, title),
      results_(std::move(results)),
      future_(c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors())) {}

void Work::end(const std::exception_ptr& failure, int source) {
  source_ = source;
  if (failure) any_has_failed = true;
  const std::exception_ptr error = failure ? translated(failure) : nullptr;
  // The future is completed first, so that it is ready when `wait` returns.
  error ? future_->setError(error) : future_->markCompleted(results_);
  finish(error);
}

c10::intrusive_ptr<c10::ivalue::Future> Work::getFutureResult() {
  const auto outcome = [](c10::ivalue::Future& ended) {
    return c10::IValue(
        static_cast<std::int64_t>(ended.hasError() ? c10d::WorkResult::COMM_ERROR : c10d::WorkResult::SUCCESS));
  };
  return future_->then(outcome, c10::IntType::get());
}

bool Work::wait(std::chrono::milliseconds timeout) {
  if (make_progress && !isCompleted()) make_progress(timeout);
  return c10d::Work::wait(timeout);
}

}  // namespace tutti::python
