#include "analysis/program.hpp"

#include <mutex>
#include <unordered_set>

namespace tutti::analysis {

Name intern(std::string_view text) {
  static std::mutex mutex;
  static std::unordered_set<std::string> texts;
  const std::lock_guard lock(mutex);
  return &*texts.emplace(text).first;
}

}  // namespace tutti::analysis
