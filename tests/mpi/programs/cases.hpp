// For programs that run the case which their first argument names, and print "passed" on each rank.
#pragma once

#include <map>
#include <string>

#include "job.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)

inline void expect(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "FAILED on rank %d, line %d: %s\n", rank_in(MPI_COMM_WORLD), line, text);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

inline int run_case(int argc, char** argv, const std::map<std::string, void (*)()>& cases) noexcept {
  const std::string name = argv[1];
  int granted = 0;
  MPI_Init_thread(&argc, &argv, name == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &granted);
  cases.at(name)();
  MPI_Finalize();
  // One write, also where the MPI has turned buffering off.
  std::fputs("passed\n", stdout);
  return 0;
}
