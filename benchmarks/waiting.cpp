// What a long wait in a barrier costs, on two ranks. Rank 0 prints its share of a core while nobody needs it, and the
// milliseconds of three kinds of work for which rank 1 needs its MPI meanwhile.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

int rank = 0;

/// Rank 1 starts the work once rank 0 has been waiting for a while.
template <class Work>
double milliseconds_of(Work work) {
  double seconds = 0;
  if (rank == 1) {
    std::this_thread::sleep_for(100ms);
    seconds = -MPI_Wtime();
    work();
    seconds += MPI_Wtime();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Bcast(&seconds, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  return 1000 * seconds;
}

double idle_share() {
  const std::clock_t before = std::clock();
  const double start = MPI_Wtime();
  milliseconds_of([] { std::this_thread::sleep_for(2s); });
  return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / (MPI_Wtime() - start);
}

double fetch_and_add(MPI_Win window, int times, double pause_seconds) {
  return milliseconds_of([&] {
    const long step = 1;
    long old = 0;
    for (int i = 0; i < times; ++i) {
      MPI_Fetch_and_op(&step, &old, MPI_LONG, 0, 0, MPI_SUM, window);
      MPI_Win_flush(0, window);
      for (const double end = MPI_Wtime() + pause_seconds; MPI_Wtime() < end;) {
      }
    }
  });
}

double strided_send() {
  constexpr int count = 1 << 24;
  std::vector<double> data(2 * std::size_t{count}, 1);
  MPI_Datatype strided{};
  MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) MPI_Isend(data.data(), 1, strided, 1, 0, MPI_COMM_WORLD, &request);
  const double time =
      milliseconds_of([&] { MPI_Recv(data.data(), count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); });
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);
  return time;
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<long> counter(8);
  MPI_Win window{};
  MPI_Win_create(counter.data(), 8 * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  const double share = idle_share();
  const double dense = fetch_and_add(window, 30'000, 0);
  const double sparse = fetch_and_add(window, 1000, 200e-6);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  const double strided = strided_send();
  if (rank == 0) std::printf("%f %f %f %f\n", share, dense, sparse, strided);
  MPI_Finalize();
}
