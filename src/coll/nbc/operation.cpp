#include "coll/nbc/operation.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace tutti {

Result result_of(const NbcEngine& engine, const NbcTask& task) {
  if (!task.other_call) return task.status;
  say(Mismatch({engine.rank(), task.fingerprint}, *task.other_call, true).what());
  return Result::mismatch;
}

bool NbcOperation::advance() {
  if (!engine->advance(task, !all_.progress_.is_oversubscribed())) return false;
  completion.take(result_of(*engine, task));
  return true;
}

void NbcOperation::dispose() { all_.put_back(*this); }

progress::Owned<NbcOperation> NbcOperations::take(std::shared_ptr<NbcEngine> engine) {
  progress::Owned<NbcOperation> operation = pool_.take(*this);
  operation->engine = std::move(engine);
  return operation;
}

void NbcOperations::put_back(NbcOperation& operation) {
  const progress::Progress::Lock lock(progress_);
  const std::shared_ptr<NbcEngine> engine = std::move(operation.engine);
  pool_.put_back(operation);
  if (!engine->holds_much()) return;
  if (std::ranges::count(cleanup_.engines, engine) == 0) cleanup_.engines.push_back(engine);
  if (cleanup_.state != progress::Operation::State::inactive) return;
  cleanup_.start();
  progress_.release(progress::Owned<>(&cleanup_));
}

bool NbcOperations::Cleanup::advance() {
  std::erase_if(engines, [](const std::shared_ptr<NbcEngine>& engine) {
    engine->free_copies();
    return !engine->holds_much();
  });
  return engines.empty();
}

}  // namespace tutti
