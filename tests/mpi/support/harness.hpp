// What every test needs to know about its job. A failure does not stop the rank that finds it, so the ranks stay in
// step with no traffic of the harness's own.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::mpi_test {

enum class Form { blocking, nonblocking, persistent };

struct Options {
  Form form = Form::blocking;    ///< --form=nonblocking or --form=persistent, of every checked collective
  bool bare = false;             ///< --bare: no Tutti and no checks of the path, to try the tests on a host
  bool any_path = false;         ///< --any-path: with Tutti, but without those checks
  bool is_compressible = false;  ///< --compressible: every other byte of random data is 0
  bool threads = false;          ///< --threads: start MPI with MPI_THREAD_MULTIPLE
  /// --memory=device or --memory=mixed, for every Buffer; mixed ones take turns at all kinds of memory.
  std::string memory = "host";
  std::size_t largest_bytes = 2 * 1024 * 1024;  ///< --largest=BYTES: leave out larger messages
  std::uint64_t seed = 1;                       ///< --seed=N, for the random tests
  std::uint64_t calls = 3000;                   ///< --calls=N, of the soak
};

Options& options();

/// Fails the running test on this rank.
void fail(const std::string& message);

/// Tells the harness what this thread is doing, for the message should it hang or crash.
void note_latest_call(const std::string& description);

/// Gives the running test all its time again.
void renew_time_limit();

enum class Path { tutti, host, either };

/// Checks which way the one collective since the last check went, and returns the way.
Path expect_path(Path expected, const std::string& call = "the call");

/// Checks that no send or receive has gone to the MPI since the last check, or that some have.
void expect_message_path(Path expected);

std::string host_version();

/// Whether the MPI's version text, without its blanks, starts like this, as in "MPICHVersion:4.0".
bool mpi_is(std::string_view start);

int rank_in(MPI_Comm comm = MPI_COMM_WORLD);
int size_of(MPI_Comm comm = MPI_COMM_WORLD);
bool is_on_one_node(MPI_Comm comm = MPI_COMM_WORLD);
MPI_Comm duplicate(MPI_Comm comm = MPI_COMM_WORLD);

/// The world, the world reversed, its even or its odd ranks, and MPI_COMM_SELF. They are made once, since that is slow
/// on an oversubscribed host.
const std::vector<MPI_Comm>& communicators();

/// Those of `bytes` that --largest allows.
std::vector<std::size_t> allowed_sizes(std::vector<std::size_t> bytes);

/// Multiples of four bytes on both sides of every threshold, and one that overflows the rings.
std::vector<std::size_t> threshold_sizes();

/// One size each that fits in a cache line, a slot, a chunk and several chunks.
std::vector<std::size_t> typical_sizes();

void sleep_microseconds(int microseconds);

constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t x = (a + 1) * golden_ratio + b;
  x = (x ^ (x >> 32)) * golden_ratio;
  x = (x ^ (x >> 29)) * golden_ratio;
  return x ^ (x >> 32);
}

/// Gives every rank the same numbers for the same seed.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}
  int between(int least, int most) { return least + static_cast<int>(mix(seed_, drawn_++) % (most - least + 1)); }
  bool one_in(int n) { return between(1, n) == 1; }
  template <class List>
  auto among(const List& list) {
    return list[between(0, static_cast<int>(list.size()) - 1)];
  }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace tutti::mpi_test
