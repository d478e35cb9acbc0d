// What the examples have in common: their job, their arguments, and a clock for the time spent in MPI.
#pragma once

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace example {

class Job {
 public:
  Job(int argc, char** argv, std::string usage) : usage_(std::move(usage)) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    words_.assign(argv + 1, argv + argc);
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { MPI_Finalize(); }

  /// Ends the job with its usage unless that holds.
  void require(bool holds, const std::string& rule) const {
    if (holds) return;
    if (rank == 0) std::fprintf(stderr, "%s\nusage: %s\n", rule.c_str(), usage_.c_str());
    MPI_Finalize();
    std::exit(2);
  }

  /// The argument at that place, or `fallback` if there is none.
  double number(std::size_t place, double fallback, double least, double most) const {
    if (place >= words_.size()) return fallback;
    char* end = nullptr;
    const double value = std::strtod(words_[place].c_str(), &end);
    require(!words_[place].empty() && *end == '\0' && value >= least && value <= most,
            "'" + words_[place] + "' is no number from " + text(least) + " to " + text(most));
    return value;
  }

  void start_clock() {
    MPI_Barrier(MPI_COMM_WORLD);
    start_ = MPI_Wtime();
    seconds_in_mpi_ = 0;
  }

  template <class Calls>
  void communicate(Calls calls) {
    seconds_in_mpi_ -= MPI_Wtime();
    calls();
    seconds_in_mpi_ += MPI_Wtime();
  }

  /// Prints the times, and the sum of each rank's part of a figure by which runs can be compared.
  void report(double result) const {
    const double seconds = MPI_Wtime() - start_;
    std::vector<double> in_mpi(ranks);
    double total = 0;
    MPI_Gather(&seconds_in_mpi_, 1, MPI_DOUBLE, in_mpi.data(), 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Reduce(&result, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank != 0) return;
    std::printf("result %.12g\nseconds %.4f\nseconds in MPI, by rank:", total, seconds);
    for (const double one : in_mpi) std::printf(" %.5f", one);
    std::printf("\n");
  }

  int rank = 0;
  int ranks = 1;

 private:
  static std::string text(double value) { return std::to_string(static_cast<long>(value)); }

  std::string usage_;
  std::vector<std::string> words_;
  double start_ = 0;
  double seconds_in_mpi_ = 0;
};

}  // namespace example
