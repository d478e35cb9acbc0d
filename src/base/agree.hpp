#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>

#include "base/bootstrap.hpp"
#include "base/error.hpp"

namespace tutti {

/// Runs `action` on every rank of the group. If it throws on any, all throw the Error of the lowest such rank, so
/// that they give up together.
template <class Action>
void agree(Bootstrap& group, Action action) {
  std::array<char, 200> cause{};
  try {
    action();
  } catch (const std::exception& error) {
    std::snprintf(cause.data(), cause.size(), "%s", error.what());
  }
  const std::vector<char> failed = group.allgather<char>(cause.front() != '\0');
  const auto first = std::find(failed.begin(), failed.end(), 1);
  if (first != failed.end()) throw Error(group.allgather(cause)[first - failed.begin()].data());
}

}  // namespace tutti
