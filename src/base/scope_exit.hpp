#pragma once

namespace tutti {

/// Runs an action as its scope ends, also through an exception.
template <class Action>
class ScopeExit {
 public:
  explicit ScopeExit(Action action) : action_(action) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { action_(); }

 private:
  Action action_;
};

}  // namespace tutti
