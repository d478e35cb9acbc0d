// Rank 1 sends rank 0 a request after each long pause, and times the answer. Rank 0 waits as the argument says: recv,
// waitsome, poll, or futex, which uses no MPI. Prints the server's share of a core, and the median microseconds from
// request to answer.
#include <poll.h>
#include <tutti/wait.h>

#include <cmath>
#include <cstdio>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

#include "base/median.hpp"
#include "progress/kernel.hpp"

namespace {

using tutti::progress::Kernel;

void receive(const std::string& way, int& value) {
  if (way == "recv") return void(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  MPI_Status status{};
  for (int count = 0, index = 0;;) {
    tutti_waitsome(1, &request, way == "poll" ? 0 : 1, &count, &index, &status);
    if (count > 0) return;
    if (way != "poll") continue;
    pollfd watched{-1, POLLIN};
    double seconds = 0;
    tutti_wait_descriptor(&watched.fd, &seconds);
    poll(&watched, 1, static_cast<int>(std::ceil(1e3 * seconds)));
  }
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int requests = 21;
  constexpr std::chrono::milliseconds pause(233);
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::string way = argv[1];
  MPI_Win window = MPI_WIN_NULL;
  Kernel::Word* is_asked = nullptr;
  MPI_Aint bytes = rank == 0 ? sizeof *is_asked : 0;
  int unit = 1;
  MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &is_asked, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &is_asked);
  *is_asked = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const std::clock_t start_clock = std::clock();
  std::vector<double> times;
  for (int value = 0; value < requests; ++value) {
    if (rank == 0 && way == "futex") {
      while (is_asked->exchange(0) == 0) Kernel::sleep_while(*is_asked, 0, std::chrono::milliseconds(20));
      continue;
    }
    if (rank == 0) {
      receive(way, value);
      MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
      continue;
    }
    std::this_thread::sleep_for(pause);
    const double asked = MPI_Wtime();
    if (way == "futex") {
      *is_asked = 1;
      Kernel::wake(*is_asked);
      Kernel::await_zero(*is_asked);
    } else {
      MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
      MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    times.push_back(MPI_Wtime() - asked);
  }
  double share = static_cast<double>(std::clock() - start_clock) / CLOCKS_PER_SEC / (MPI_Wtime() - start);
  MPI_Bcast(&share, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  if (rank == 1) std::printf("%g %g\n", share, 1e6 * tutti::median(times));
  MPI_Win_free(&window);
  MPI_Finalize();
}
