// An MPI program that tells how it was started: the size of its job, as counted by one Allreduce, and its arguments.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>

int main(int argc, char** argv) {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) {
    std::printf("ranks %d\n", ranks);
    for (int i = 1; i < argc; ++i) std::printf("<%s>\n", argv[i]);
    if (std::string line; std::getenv("WITNESS_READS") != nullptr && std::getline(std::cin, line)) {
      std::printf("read %s\n", line.c_str());
    }
    std::fflush(stdout);
  }
  MPI_Finalize();
  const char* status = std::getenv("WITNESS_STATUS");
  return status != nullptr && rank == 0 ? std::atoi(status) : 0;
}
