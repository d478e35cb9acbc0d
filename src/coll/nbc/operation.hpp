#pragma once

#include <memory>
#include <vector>

#include "coll/nbc/engine.hpp"
#include "progress/pool.hpp"
#include "progress/progress.hpp"

namespace tutti {

class NbcOperations;

/// A nonblocking or persistent collective.
class NbcOperation final : public progress::Operation {
 public:
  explicit NbcOperation(NbcOperations& all) : all_(all) {}

  void dispose() override;
  bool needs_polling() const override { return false; }

  std::shared_ptr<NbcEngine> engine;
  NbcTask task;

 private:
  void begin() override { engine->start(task); }
  bool advance() override;

  NbcOperations& all_;
};

/// Those of one process. It also frees the send copies that peers were still reading when their operation ended.
class NbcOperations {
 public:
  explicit NbcOperations(progress::Progress& progress) : progress_(progress) {}

  /// The caller holds a lock.
  progress::Owned<NbcOperation> take(std::shared_ptr<NbcEngine> engine);

 private:
  friend class NbcOperation;

  /// An orphan for as long as any engine holds such copies.
  class Cleanup final : public progress::Operation {
   public:
    void dispose() override { state = State::inactive; }
    bool needs_polling() const override { return false; }

    std::vector<std::shared_ptr<NbcEngine>> engines;

   private:
    void begin() override {}
    bool advance() override;
  };

  void put_back(NbcOperation& operation);

  progress::Progress& progress_;
  progress::Pool<NbcOperation> pool_;
  Cleanup cleanup_;
};

/// How a task has ended. It prints the two calls of a mismatch.
Result result_of(const NbcEngine& engine, const NbcTask& task);

}  // namespace tutti
