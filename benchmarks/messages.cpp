// Times messages between two ranks through Tutti and on the MPI alone, in turns. Every buffer is
// rewritten before it is sent and checked after it has come.
// usage: tutti run -n 2 messages [large] [faces] [small] [polls] [windows]
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "in_turns.hpp"
#include "native/lookup.hpp"

namespace {

constexpr int batches = 15;
constexpr int window_length = 64;

struct Side {
  decltype(&MPI_Send) send;
  decltype(&MPI_Recv) recv;
  decltype(&MPI_Isend) isend;
  decltype(&MPI_Irecv) irecv;
  decltype(&MPI_Waitall) waitall;
  decltype(&MPI_Testany) testany;
};

auto sides() {
  return std::array{Side{MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Waitall, MPI_Testany},
                    Side{TUTTI_NATIVE(Send), TUTTI_NATIVE(Recv), TUTTI_NATIVE(Isend), TUTTI_NATIVE(Irecv),
                         TUTTI_NATIVE(Waitall), TUTTI_NATIVE(Testany)}};
}

int rank = 0;

/// A box of doubles in an array, with `stride` from row to row and `plane` from plane to plane.
struct Box {
  std::array<int, 3> lengths;
  std::size_t stride = 0;
  std::size_t plane = 0;
  int count = 1;
  MPI_Datatype type = MPI_DOUBLE;

  template <class Visit>
  void for_each_row(double* origin, Visit visit) const {
    for (int z = 0; z < lengths[2]; ++z) {
      for (int y = 0; y < lengths[1]; ++y) visit(origin + z * plane + y * stride, y + z);
    }
  }
  void fill(double* origin, int step) const {
    for_each_row(origin, [&](double* row, int start) {
      for (int x = 0; x < lengths[0]; ++x) row[x] = step + start + x;
    });
  }
  void check(double* origin, int step) const {
    int wrong = 0;
    for_each_row(origin, [&](const double* row, int start) {
      for (int x = 0; x < lengths[0]; ++x) wrong |= row[x] != step + start + x;
    });
    if (wrong != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  }
};

struct Cell {
  Box box;
  double* out;
  double* in;
  bool is_exchange;
  bool is_window = false;

  /// Many messages at once from one buffer to another, as benchmarks of bandwidth send them.
  void pass_window(const Side& side, bool sends, bool receives) const {
    std::array<MPI_Request, 2 * window_length> requests{};
    int count = 0;
    for (int i = 0; receives && i < window_length; ++i)
      side.irecv(in, box.count, box.type, 1 - rank, 0, MPI_COMM_WORLD, &requests[count++]);
    for (int i = 0; sends && i < window_length; ++i)
      side.isend(out, box.count, box.type, 1 - rank, 0, MPI_COMM_WORLD, &requests[count++]);
    side.waitall(count, requests.data(), MPI_STATUSES_IGNORE);
  }

  void communicate(const Side& side) const {
    const int peer = 1 - rank;
    if (is_window) {
      pass_window(side, is_exchange || rank == 0, is_exchange || rank == 1);
      if (!is_exchange) pass_window(side, rank == 1, rank == 0);
      return;
    }
    if (is_exchange) {
      std::array<MPI_Request, 2> requests{};
      side.irecv(in, box.count, box.type, peer, 0, MPI_COMM_WORLD, &requests[0]);
      side.isend(out, box.count, box.type, peer, 0, MPI_COMM_WORLD, &requests[1]);
      side.waitall(2, requests.data(), MPI_STATUSES_IGNORE);
      return;
    }
    if (rank == 0) side.send(out, box.count, box.type, peer, 0, MPI_COMM_WORLD);
    side.recv(in, box.count, box.type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) side.send(out, box.count, box.type, peer, 0, MPI_COMM_WORLD);
  }

  /// Per exchange, or per half of a round trip. Small messages are timed with their writing and checking.
  double seconds(const Side& side, int calls, bool is_small) const {
    double total = is_small ? -MPI_Wtime() : 0;
    for (int call = 0; call < calls; ++call) {
      box.fill(out, call + rank);
      if (!is_small) MPI_Barrier(MPI_COMM_WORLD);
      if (!is_small) total -= MPI_Wtime();
      communicate(side);
      if (!is_small) total += MPI_Wtime();
      box.check(in, call + 1 - rank);
    }
    if (is_small) total += MPI_Wtime();
    TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return total / calls / (is_exchange ? 1 : 2);
  }
};

using tutti::in_turns;
using tutti::median;

/// Microseconds with Tutti and without.
std::array<double, 2> compare(const Cell& cell, bool is_small = false) {
  const int calls = std::clamp(static_cast<int>(0.003 / cell.seconds(sides()[1], 4, is_small)), 4, 5000);
  return in_turns((is_small ? 4 : 1) * batches,
                  [&](int side) { return cell.seconds(sides()[side], calls, is_small) * 1e6; });
}

/// Microseconds for rank 0 to copy what rank 1 has just written to shared memory.
double memcpy_between_cores(const Box& box, double* to) {
  const std::size_t bytes = box.count * sizeof(double);
  double* shared = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(rank == 0 ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
  MPI_Aint length = 0;
  int unit = 0;
  MPI_Win_shared_query(window, 0, &length, &unit, &shared);
  std::vector<double> times;
  for (int call = 0; call < 10 * batches; ++call) {
    if (rank == 1) box.fill(shared, call);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (rank == 0) std::memcpy(to, shared, bytes);
    times.push_back((MPI_Wtime() - start) * 1e6);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Win_free(&window);
  return median(times);
}

/// Prints cells as they come, and their geometric mean at the end.
class Table {
 public:
  explicit Table(std::string title) : title_(std::move(title)) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() {
    if (rank == 0) std::printf("%s: geometric mean %.2fx\n\n", title_.c_str(), std::exp(logs_ / cells_));
  }

  void add(const std::string& name, std::array<double, 2> times, const std::string& more = "") {
    logs_ += std::log(times[1] / times[0]);
    ++cells_;
    if (rank == 0) {
      std::printf("%-9s %-14s %9.3f us with Tutti, %9.3f us without, %5.2fx%s\n", title_.c_str(), name.c_str(),
                  times[0], times[1], times[1] / times[0], more.c_str());
    }
  }

 private:
  std::string title_;
  double logs_ = 0;
  int cells_ = 0;
};

void time_runs(const std::vector<int>& sizes, bool is_small, bool is_window = false) {
  for (const bool is_exchange : {false, true}) {
    Table table(is_exchange ? "exchange" : "ping-pong");
    for (const int bytes : sizes) {
      const int count = bytes / static_cast<int>(sizeof(double));
      std::vector<double> out(count);
      std::vector<double> in(count);
      const Box box{.lengths = {count, 1, 1}, .count = count};
      const auto times = compare({box, out.data(), in.data(), is_exchange, is_window}, is_small);
      table.add(std::to_string(bytes) + " B", times,
                is_small ? "; " + std::to_string(std::lround((times[0] - times[1]) * 1000)) + " ns more"
                         : "; memcpy " + std::to_string(memcpy_between_cores(box, in.data())) + " us");
    }
  }
}

/// Exchanges each face of a cube that has a layer of ghost cells.
void time_faces() {
  Table table("face");
  for (const int side : {32, 64, 128}) {
    const std::size_t stride = side + 2;
    std::vector<double> cube(stride * stride * stride);
    const std::array<std::size_t, 3> steps = {1, stride, stride * stride};
    for (int axis = 0; axis < 3; ++axis) {
      Box box{.lengths = {side, side, side}, .stride = steps[1], .plane = steps[2]};
      box.lengths[axis] = 1;
      const std::array<int, 3> whole = {side + 2, side + 2, side + 2};
      const std::array<int, 3> starts{};
      MPI_Type_create_subarray(3, whole.data(), box.lengths.data(), starts.data(), MPI_ORDER_FORTRAN, MPI_DOUBLE,
                               &box.type);
      MPI_Type_commit(&box.type);
      double* first = &cube[steps[0] + steps[1] + steps[2]];
      table.add(std::to_string(side) + " cubed, " + "xyz"[axis],
                compare({box, first + (side - 1) * steps[axis], first - steps[axis], true}));
      MPI_Type_free(&box.type);
    }
  }
}

/// Microseconds for an MPI_Testany of receives for which nothing has come.
double poll_in_vain(const Side& side, int receives) {
  constexpr int bytes = 8 << 10;
  constexpr int calls = 20'000;
  std::vector<std::array<char, bytes>> buffers(receives);
  std::vector<MPI_Request> requests(receives);
  for (int i = 0; i < receives; ++i)
    side.irecv(&buffers[i], bytes, MPI_BYTE, 1 - rank, i, MPI_COMM_WORLD, &requests[i]);
  const double start = MPI_Wtime();
  for (int call = 0, index = 0, flag = 0; call < calls; ++call)
    side.testany(receives, requests.data(), &index, &flag, MPI_STATUS_IGNORE);
  const double seconds = MPI_Wtime() - start;
  for (MPI_Request& request : requests) MPI_Cancel(&request);
  side.waitall(receives, requests.data(), MPI_STATUSES_IGNORE);
  return seconds / calls * 1e6;
}

void time_polls() {
  Table table("poll");
  for (const int receives : {1, 4}) {
    table.add(std::to_string(receives) + " receives",
              in_turns(batches, [&](int side) { return poll_in_vain(sides()[side], receives); }));
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != 2) {
    std::fprintf(stderr, "this needs two ranks\n");
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  const auto wants = [&](const std::string& part) { return argc == 1 || std::count(argv + 1, argv + argc, part) > 0; };
  const std::vector<int> large = {4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20};
  if (wants("large")) time_runs(large, false);
  if (wants("windows")) time_runs(large, false, true);
  if (wants("faces")) time_faces();
  if (wants("small")) time_runs({8, 32, 64, 256, 1024}, true);
  if (wants("polls")) time_polls();
  MPI_Finalize();
}
