// Messages of more than 2 GiB, between two ranks that each hold one such buffer.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "mpi/support/check.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

constexpr int huge_ints = (1 << 29) + 1;
constexpr std::size_t huge_bytes = huge_ints * sizeof(int);

std::size_t available_bytes() {
  std::size_t kibibytes = 0;
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word && word != "MemAvailable:";) continue;
  memory >> kibibytes;
  std::size_t bytes = 1024 * kibibytes;
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::size_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

/// The buffer repeats a pattern whose length is a prime number of ints, so no misplaced chunk can match.
class Huge : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    void* pages = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int fits = pages != MAP_FAILED && available_bytes() > (size_of() + 1) * huge_bytes ? 1 : 0;
    TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (fits == 0) return;
    madvise(pages, mapped_bytes, MADV_HUGEPAGE);
    buffer = static_cast<unsigned char*>(pages);
    buffer[huge_bytes] = guard;
  }

  static void TearDownTestSuite() {
    if (buffer != nullptr) munmap(buffer, mapped_bytes);
  }

  void SetUp() override {
    if (size_of() != 2) GTEST_SKIP() << "needs two ranks";
    if (buffer == nullptr) GTEST_SKIP() << "needs 6 GiB of free memory";
  }

  /// Two of these add up without a carry, as bytes or as ints.
  static Bytes pattern(int seed) {
    Bytes bytes = random_bytes(seed, 8191 * sizeof(int));
    for (unsigned char& byte : bytes) byte &= 63;
    return bytes;
  }

  static Bytes sum_of_patterns(int first_seed, int second_seed) {
    Bytes sum = pattern(first_seed);
    const Bytes term = pattern(second_seed);
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += term[i];
    return sum;
  }

  static void fill(const Bytes& period) {
    for (std::size_t at = 0; at < huge_bytes; at += period.size()) {
      std::memcpy(buffer + at, period.data(), std::min(period.size(), huge_bytes - at));
    }
  }

  static void expect_filled(const Bytes& period) {
    std::size_t at = 0;
    while (at < huge_bytes && std::memcmp(buffer + at, period.data(), std::min(period.size(), huge_bytes - at)) == 0)
      at += period.size();
    EXPECT_GE(at, huge_bytes) << "the data is wrong soon after this offset";
    EXPECT_EQ(buffer[huge_bytes], guard);
  }

  static constexpr std::size_t mapped_bytes = huge_bytes + 1;
  static constexpr unsigned char guard = 0xee;
  static inline unsigned char* buffer = nullptr;
};

TEST_F(Huge, BcastDeliversEveryIntToOneHugeElement) {
  TypePool pool;
  MPI_Datatype whole = pool.make(MPI_Type_contiguous, huge_ints, MPI_INT);
  if (rank_in() == 0) {
    fill(pattern(0));
    MPI_Bcast(buffer, huge_ints, MPI_INT, 0, MPI_COMM_WORLD);
  } else {
    MPI_Bcast(buffer, 1, whole, 0, MPI_COMM_WORLD);
    expect_filled(pattern(0));
  }
}

TEST_F(Huge, AMessageHasMoreThanTwoToThe31Bytes) {
  MPI_Status status{};
  expect_message_path(Path::either);
  if (rank_in() == 0) {
    fill(pattern(6));
    MPI_Send(buffer, huge_ints, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(buffer, huge_ints, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
    expect_filled(pattern(6));
    MPI_Count bytes = 0;
    MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
    EXPECT_EQ(bytes, MPI_Count{huge_bytes});
  }
  expect_message_path(Path::tutti);
}

TEST_F(Huge, AllreduceSumsEveryInt) {
  fill(pattern(1 + rank_in()));
  MPI_Allreduce(MPI_IN_PLACE, buffer, huge_ints, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect_filled(sum_of_patterns(1, 2));
}

TEST_F(Huge, AllgathervReachesADisplacementOfTwoGibibytes) {
  const std::array counts = {1, 1};
  const std::array displacements = {0, huge_ints - 1};
  const int mine = 70 + rank_in();
  MPI_Allgatherv(&mine, 1, MPI_INT, buffer, counts.data(), displacements.data(), MPI_INT, MPI_COMM_WORLD);
  for (const int rank : {0, 1}) EXPECT_EQ(reinterpret_cast<const int*>(buffer)[displacements[rank]], 70 + rank);
}

#if MPI_VERSION >= 4
TEST_F(Huge, AllreduceTakesACountAboveTwoToThe31) {
  fill(pattern(3 + rank_in()));
  MPI_Allreduce_c(MPI_IN_PLACE, buffer, huge_bytes, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
  expect_filled(sum_of_patterns(3, 4));
}

TEST_F(Huge, GathervTakesACountAboveTwoToThe31) {
  const std::array<MPI_Count, 2> counts = {0, huge_bytes};
  const std::array<MPI_Aint, 2> displacements = {0, 0};
  if (rank_in() == 0) {
    MPI_Gatherv_c(MPI_IN_PLACE, 0, MPI_BYTE, buffer, counts.data(), displacements.data(), MPI_BYTE, 0, MPI_COMM_WORLD);
    expect_filled(pattern(5));
  } else {
    fill(pattern(5));
    MPI_Gatherv_c(buffer, huge_bytes, MPI_BYTE, nullptr, nullptr, nullptr, MPI_BYTE, 0, MPI_COMM_WORLD);
  }
}
#endif

}  // namespace
}  // namespace tutti::mpi_test
