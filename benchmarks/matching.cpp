// What a short message costs, on two ranks. Each line is NAME TUTTI_NS OTHER_NS.
// usage: matching latency|queues|requests
//   latency    one way, beside a bare transfer of a cache line
//   queues     for each message of a stream, by the number of posted receives, beside the MPI
//   requests   calls that Tutti passes on, beside the MPI's own
#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "in_turns.hpp"
#include "native/lookup.hpp"

namespace {

constexpr int batches = 41;
int rank = 0;

#define EITHER(name) (side == 0 ? MPI_##name : TUTTI_NATIVE(name))

template <class Step>
double nanoseconds_per(int steps, Step step) {
  TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < steps; ++i) step();
  return (MPI_Wtime() - start) / steps * 1e9;
}

void print(const std::string& name, std::array<double, 2> times) {
  if (rank == 0) std::printf("%s %.1f %.1f\n", name.c_str(), times[0], times[1]);
}

void time_latency() {
  struct alignas(128) Line {
    std::atomic<long> count;
  };
  // The slice of the cache that a line passes through depends on its address, so each batch has its own.
  constexpr std::size_t bytes = (4 * batches + 1) * sizeof(Line);
  void* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(rank == 0 ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Aint length = 0;
  int unit = 0;
  MPI_Win_shared_query(window, 0, &length, &unit, &memory);
  std::size_t space = bytes;
  auto* lines = static_cast<Line*>(std::align(alignof(Line), bytes - sizeof(Line), memory, space));
  if (rank == 0) std::uninitialized_value_construct_n(lines, 4 * batches);

  long count = 0;
  const auto by_message = [&] {
    if (rank == 0) MPI_Send(&++count, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&count, 1, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&count, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
  };
  const auto by_line = [&] {
    ++count;
    if (rank == 0) lines[0].count.store(count, std::memory_order_release);
    while (lines[1 - rank].count.load(std::memory_order_acquire) != count) {
    }
    if (rank == 1) lines[1].count.store(count, std::memory_order_release);
  };
  print("latency", tutti::in_turns(batches, [&](int side) {
          lines += 2 * side;
          return (side == 0 ? nanoseconds_per(10'000, by_message) : nanoseconds_per(10'000, by_line)) / 2;
        }));
  MPI_Win_free(&window);
}

/// A stream of messages, each of which matches the last of `posted` receives.
double time_matching(int side, int posted) {
  constexpr int messages = 64;
  std::vector<long> data(posted + messages);
  std::vector<MPI_Request> idle(posted - 1);
  for (int tag = 0; rank == 0 && tag < posted - 1; ++tag)
    EITHER(Irecv)(&data[tag], 1, MPI_LONG, 1, 1 + tag, MPI_COMM_WORLD, &idle[tag]);
  const double each = nanoseconds_per(100, [&] {
    for (int message = 0; message < messages; ++message) {
      MPI_Request request = MPI_REQUEST_NULL;
      rank == 0 ? EITHER(Irecv)(&data.back(), 1, MPI_LONG, 1, 0, MPI_COMM_WORLD, &request)
                : EITHER(Isend)(&data.back(), 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &request);
      EITHER(Wait)(&request, MPI_STATUS_IGNORE);
    }
    EITHER(Sendrecv)
    (nullptr, 0, MPI_LONG, 1 - rank, 0, nullptr, 0, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
  for (MPI_Request& request : idle) {
    if (rank == 0) EITHER(Cancel)(&request);
    if (rank == 0) EITHER(Wait)(&request, MPI_STATUS_IGNORE);
  }
  return each / messages;
}

void time_requests() {
  long data = 0;
  MPI_Request pending = MPI_REQUEST_NULL;
  TUTTI_NATIVE(Irecv)(&data, 1, MPI_LONG, 1 - rank, 1, MPI_COMM_WORLD, &pending);
  print("testany", tutti::in_turns(batches, [&](int side) {
          int index = 0;
          int flag = 0;
          return nanoseconds_per(20'000,
                                 [&, test = EITHER(Testany)] { test(1, &pending, &index, &flag, MPI_STATUS_IGNORE); });
        }));
  MPI_Cancel(&pending);
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  // A message to MPI_PROC_NULL takes the way of one to another node, without a network's noise.
  print("message", tutti::in_turns(batches, [&](int side) {
          return nanoseconds_per(20'000, [&] {
            EITHER(Send)(&data, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
            EITHER(Recv)(&data, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
          });
        }));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::string part = argc == 2 && ranks == 2 ? argv[1] : "";
  if (part == "latency") {
    time_latency();
  } else if (part == "queues") {
    for (const int posted : {1, 8, 64, 512, 4096})
      print(std::to_string(posted),
            tutti::in_turns(posted > 512 ? 3 : 11, [&](int side) { return time_matching(side, posted); }));
  } else if (part == "requests") {
    time_requests();
  } else {
    std::fputs("usage: mpiexec -n 2 matching latency|queues|requests\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
}
