// One job of the soak. scripts/soak.py draws its ranks and settings, and --seed and --calls decide the rest.

#include <gtest/gtest.h>

#include <chrono>
#include <climits>
#include <cstdlib>
#include <deque>
#include <thread>

#include "mpi/support/random_calls.hpp"
#include "mpi/support/random_messages.hpp"
#include "mpi/support/usage.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

/// One thread's communicators and calls.
class Soaker {
 public:
  explicit Soaker(std::uint64_t seed) : random_(seed), own_(mix(seed, rank_in())) {
    for (MPI_Comm& comm : comms_) comm = duplicate();
  }
  Soaker(const Soaker&) = delete;
  Soaker& operator=(const Soaker&) = delete;
  ~Soaker() {
    for (MPI_Comm& comm : comms_) MPI_Comm_free(&comm);
  }

  void run(std::uint64_t calls) {
    for (const std::uint64_t end = step_ + calls; step_ < end;) {
      if (random_.one_in(100)) replace_communicator();
      if (random_.one_in(10)) pass_message();
      if (random_.one_in(2)) exchange_messages();
      // Calls on one communicator follow each other, so that a rank can run ahead of the others.
      const MPI_Comm comm = random_.among(comms_);
      const int power = random_.one_in(200) ? 21 : random_.one_in(10) ? 16 : 11;
      const Collective favourite = random_.among(all_collectives);
      for (int left = random_.between(1, power > 16 ? 2 : 1 << random_.between(0, 6)); left > 0 && step_ < end;
           --left) {
        Call call = random_call(random_, random_.one_in(2) ? favourite : random_.among(all_collectives), comm, ++step_);
        call.placement.offset_bytes = 16 * own_.between(0, 3);
        if (own_.one_in(500)) sleep_microseconds(own_.one_in(50) ? 5000 : own_.between(0, 200));
        check_random_data(random_, call, random_size(random_, power));
      }
    }
  }

 private:
  /// The first stays whole, as the parent of the others.
  void replace_communicator() {
    MPI_Comm& comm = comms_[random_.between(1, static_cast<int>(comms_.size()) - 1)];
    MPI_Comm_free(&comm);
    const int colours = random_.one_in(3) ? 2 : 1;
    if (random_.one_in(3)) {
      comm = duplicate(comms_[0]);
    } else {
      MPI_Comm_split(comms_[0], own_.between(1, colours), own_.between(0, 9), &comm);
    }
  }

  /// A wildcard sends a communicator's later messages to the MPI if it spans nodes, so only some get one.
  void exchange_messages() {
    const int index = random_.between(0, static_cast<int>(comms_.size()) - 1);
    const int count = random_.between(1, 1 << random_.between(0, 9));
    const int power = random_.one_in(200) ? 22 : 14;
    // The communicators of a split draw different numbers from here on.
    Random own(random_.between(0, 1 << 30));
    exchange_random_messages(own, comms_[index], count, power, index % 2 == 0);
    // A send and a receive each.
    step_ += 2 * count;
    renew_time_limit();
  }

  /// Round the ring, and pending during a collective.
  void pass_message() {
    const int ranks = size_of();
    const int distance = random_.between(0, ranks - 1);
    const int sender = (rank_in() + ranks - distance) % ranks;
    const std::size_t bytes = random_size(random_, 18);
    const Bytes sent = random_bytes(mix(step_, rank_in()), bytes);
    Bytes received(bytes);
    std::array<MPI_Request, 2> requests{};
    MPI_Irecv(received.data(), static_cast<int>(bytes), MPI_BYTE, random_.one_in(2) ? sender : MPI_ANY_SOURCE,
              MPI_ANY_TAG, comms_[0], &requests[0]);
    MPI_Isend(sent.data(), static_cast<int>(bytes), MPI_BYTE, (rank_in() + distance) % ranks, 0, comms_[0],
              &requests[1]);
    check({.collective = random_.among(all_collectives), .comm = comms_[0]}, 8);
    std::array<MPI_Status, 2> statuses{};
    MPI_Waitall(2, requests.data(), statuses.data());
    int count = 0;
    MPI_Get_count(&statuses[0], MPI_BYTE, &count);
    if (std::tuple(count, statuses[0].MPI_SOURCE, statuses[0].MPI_TAG) !=
        std::tuple(static_cast<int>(bytes), sender, 0))
      report("a message", "case " + std::to_string(step_), "the status is wrong");
    report("a message", "case " + std::to_string(step_), difference(received, random_bytes(mix(step_, sender), bytes)));
    // A wildcard must not match the next one.
    check_barrier(comms_[0]);
  }

  /// No rank leaves before the last has entered. Simulated hosts share the clock.
  void check_barrier(MPI_Comm comm) const {
    const auto now = [] { return std::int64_t{std::chrono::steady_clock::now().time_since_epoch().count()}; };
    std::int64_t last_entry = now();
    check({.collective = Collective::barrier, .comm = comm}, 0);
    const std::int64_t exit = now();
    if (step_ % 8 != 0) return;
    TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &last_entry, 1, MPI_INT64_T, MPI_MAX, comm);
    if (exit < last_entry) report("a barrier", "case " + std::to_string(step_), "this rank left before another came");
  }

  Random random_;
  Random own_;  ///< differs between ranks
  std::array<MPI_Comm, 5> comms_{};
  std::uint64_t step_ = 0;
};

/// Pools fill up in rare leaps, while a leak shows in every stretch of the run.
TEST(Soak, EveryResultIsRightAndNothingGrows) {
  constexpr int stretches = 8;
  const std::uint64_t threads = options().threads ? 2 + options().seed % 2 : 1;
  const std::uint64_t calls = options().calls / stretches / threads + 1;
  const AttachedBuffer buffer;
  Usage before;
  Usage least{LONG_MAX, LONG_MAX, LONG_MAX, LONG_MAX};
  for (int stretch = 0; stretch < stretches; ++stretch) {
    {
      std::deque<Soaker> soakers;
      for (std::uint64_t i = 0; i < threads; ++i) soakers.emplace_back(mix(options().seed, stretch * threads + i));
      std::vector<std::jthread> others;
      for (std::uint64_t i = 1; i < threads; ++i) others.emplace_back([&, i] { soakers[i].run(calls); });
      soakers[0].run(calls);
    }
    TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
    const Usage after = measure_usage();
    least = {std::min(least.maps, after.maps - before.maps),
             std::min(least.descriptors, after.descriptors - before.descriptors),
             std::min(least.heap_bytes, after.heap_bytes - before.heap_bytes),
             std::min(least.resident_bytes, after.resident_bytes - after.arena_resident_bytes - before.resident_bytes +
                                                before.arena_resident_bytes)};
    before = after;
  }
  EXPECT_LE(least.maps, 0);
  EXPECT_LE(least.descriptors, 0);
  // MPICH 4.0 on UCX loses 64 bytes with each committed type whose record has bit 31 set in its address.
  const long hosts_leak_bytes = host_version().starts_with("MPICH") ? static_cast<long>(64 * calls * threads) : 0;
  // The records of the profiler and of the checker have bounds of about 2 MiB each, which a short job may approach in
  // every stretch.
  const long observers = std::ranges::count_if(std::array{"TUTTI_PROFILE", "TUTTI_CHECK"},
                                               [](const char* name) { return std::getenv(name) != nullptr; });
  const long filling_bytes = options().calls < 500'000 ? observers * (2 << 20) / stretches : 0;
  EXPECT_LE(least.heap_bytes, hosts_leak_bytes + std::max(filling_bytes, 64L << 10));
  // Each thread's arena of malloc keeps its own peak.
  EXPECT_LE(least.resident_bytes, hosts_leak_bytes + static_cast<long>(threads << 20));
}

}  // namespace
}  // namespace tutti::mpi_test
