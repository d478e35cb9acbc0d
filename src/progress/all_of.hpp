#pragma once

#include <algorithm>
#include <vector>

#include "progress/operation.hpp"

namespace tutti::progress {

/// An operation that is done when all its parts are. It has the first error of any part.
class AllOf final : public Operation {
 public:
  bool test_as_orphan() override {
    for (const Owned<>& part : parts) part->test_as_orphan();
    return test();
  }
  Result cancel() override { return is_of_first ? parts.front()->cancel() : Result::bad_request; }
  void abandon() override { std::ranges::for_each(parts, &Operation::abandon); }
  bool needs_polling() const override { return std::ranges::any_of(parts, &Operation::needs_polling); }

  std::vector<Owned<>> parts;
  bool is_of_first = false;  ///< the first part is a receive, whose status is the whole's

 private:
  void begin() override {
    done_parts_ = 0;
    for (const Owned<>& part : parts) part->start();
  }

  bool advance() override {
    while (done_parts_ < parts.size() && parts[done_parts_]->test()) ++done_parts_;
    if (done_parts_ < parts.size()) return false;
    if (is_of_first) completion = parts.front()->completion;
    for (const Owned<>& part : parts) completion.take(part->completion.result);
    return true;
  }

  std::size_t done_parts_ = 0;
};

}  // namespace tutti::progress
