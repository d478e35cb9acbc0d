#pragma once

#include <functional>

#include "base/bootstrap.hpp"
#include "team/engine.hpp"

// Runs a test's body once per rank, with no MPI.

namespace tutti::test {

void run_threads(int ranks, const std::function<void(Bootstrap&)>& body);

/// Each rank is a child process. A failure in one fails the test.
void run_processes(int ranks, const std::function<void(Bootstrap&)>& body);

/// Returns once all ranks have called it.
inline void meet(Bootstrap& group) { group.allgather(char{}); }

/// A node whose ranks are threads. They share one mapping of the arena, so that ThreadSanitizer sees their accesses.
class ThreadNode {
 public:
  ThreadNode(int ranks, std::size_t rings_per_rank);
  NodeSeat seat(int rank) const;

 private:
  int ranks_;
  std::shared_ptr<const Segment> arena_;
};

/// Runs `body` on threads that each have an engine with these settings.
void run_engines(int ranks, const Settings& settings, const std::function<void(Engine&, Bootstrap&)>& body,
                 std::size_t rings_per_rank = 2);

}  // namespace tutti::test
