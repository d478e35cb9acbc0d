// A datatype's layout is each rank's own affair: only the sequence of its elements has to match.

#include <gtest/gtest.h>
#include <malloc.h>

#include <array>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

/// Gives the layout to the senders, to the receivers, and to one rank alone.
void check_against(MPI_Datatype plain, MPI_Datatype layout, Call call, std::size_t bytes) {
  MPI_Datatype mine = rank_in() == size_of() - 1 ? layout : plain;
  for (const Types types : {Types{layout, plain}, Types{plain, layout}, Types{mine, mine}}) {
    ++call.salt;
    call.root = static_cast<int>(call.salt % size_of());
    check_movement(call, bytes, types);
  }
}

/// The least multiple of the type's size that holds `bytes`.
std::size_t whole_elements(std::size_t bytes, MPI_Datatype type) {
  return (bytes + bytes_in(type) - 1) / bytes_in(type) * bytes_in(type);
}

MPI_Datatype struct_of(TypePool& pool, std::array<MPI_Aint, 3> offsets) {
  const std::array lengths = {3, 1, 2};
  const std::array<MPI_Datatype, 3> members = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT_INT};
  return pool.make(MPI_Type_create_struct, 3, lengths.data(), offsets.data(), members.data());
}

TEST(Datatypes, EveryConstructorMatchesPlainInts) {
  TypePool pool;
  for (MPI_Datatype layout : layouts_of_ints(pool)) {
    for (const Collective collective : movements()) {
      check_against(MPI_INT, layout, {collective}, bytes_in(layout));
      check_movement({.collective = collective, .in_place = true}, whole_elements(2500, layout), {layout, layout});
    }
  }
}

TEST(Datatypes, NestingHasNoLimit) {
  TypePool pool;
  MPI_Datatype nested = MPI_INT;
  for (MPI_Aint depth = 1; depth < 300; ++depth) {
    const std::array lengths = {1, 1};
    const std::array<MPI_Aint, 2> offsets = {0, (depth + depth / 3) * 4};
    const std::array<MPI_Datatype, 2> members = {nested, MPI_INT};
    nested = pool.make(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), members.data());
  }
  check_against(MPI_INT, nested, {Collective::allgather}, 3 * bytes_in(nested));
}

TEST(Datatypes, DeepNestingWorksWithAbsoluteAddresses) {
  static int far = 0;
  std::vector<int> near(400);
  TypePool pool;
  MPI_Datatype nested = MPI_INT;
  for (std::size_t i = 0; i < near.size(); i += 2) {
    const std::array lengths = {1, 1};
    std::array<MPI_Aint, 2> offsets{};
    if (i == 0) MPI_Get_address(&far, offsets.data());
    MPI_Get_address(&near[i], &offsets[1]);
    const std::array<MPI_Datatype, 2> members = {nested, MPI_INT};
    nested = pool.make(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), members.data());
  }
  far = rank_in();
  std::ranges::fill(near, rank_in());
  MPI_Bcast(MPI_BOTTOM, 1, nested, 0, MPI_COMM_WORLD);
  expect_path(Path::tutti);
  EXPECT_EQ(far, 0);
  for (std::size_t i = 0; i < near.size(); ++i) EXPECT_EQ(near[i], i % 2 == 0 ? 0 : rank_in());
}

// Visiting it once for each use would take 2^40 steps.
TEST(Datatypes, ASubtypeThatIsUsedTwiceIsDecodedOnce) {
  if (!host_version().starts_with("Open MPI")) GTEST_SKIP() << "the MPICH family takes as long to make such a type";
  TypePool pool;
  MPI_Datatype nested = MPI_INT;
  for (int depth = 0; depth < 40; ++depth) {
    const std::array lengths = {1, 0};
    const std::array<MPI_Aint, 2> offsets{};
    const std::array<MPI_Datatype, 2> members = {pool.make(MPI_Type_contiguous, 1, nested), nested};
    nested = pool.make(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), members.data());
  }
  check_against(MPI_INT, nested, {Collective::bcast}, sizeof(int));
}

TEST(Datatypes, ALongListCostsLittleMemoryForEachBlock) {
  constexpr int blocks = 100'000;
  const std::vector<int> lengths(blocks, 1);
  std::vector<MPI_Aint> offsets(blocks);
  std::vector<MPI_Datatype> members(blocks);
  for (int i = 0; i < blocks; ++i) {
    offsets[i] = MPI_Aint{8} * i;
    members[i] = i % 2 == 0 ? MPI_INT : MPI_FLOAT;
  }
  TypePool pool;
  const MPI_Datatype list = pool.make(MPI_Type_create_struct, blocks, lengths.data(), offsets.data(), members.data());
  MPI_Barrier(MPI_COMM_WORLD);
  const auto held_bytes = [] { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const long before = held_bytes();
  MPI_Bcast(offsets.data(), 0, list, 0, MPI_COMM_WORLD);
  EXPECT_LT(held_bytes() - before, 40 * blocks);
  check_movement({Collective::bcast}, bytes_in(list), {list, list});
}

TEST(Datatypes, AnUndistributedDimensionWithSeveralProcessesMeansWhatTheHostSays) {
  if (!host_packs_darrays()) GTEST_SKIP() << "the host refuses such a type";
  const std::array sizes = {4, 4};
  const std::array<int, 2> distributions = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK};
  const std::array<int, 2> blocks = {MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
  const std::array grid = {2, 1};
  TypePool pool;
  MPI_Datatype part = pool.make(MPI_Type_create_darray, 2, 1, 2, sizes.data(), distributions.data(), blocks.data(),
                                grid.data(), MPI_ORDER_C, MPI_INT);
  check_against(MPI_INT, part, {Collective::bcast}, bytes_in(part));
}

TEST(Datatypes, EveryConstructorCanBeCutIntoChunks) {
  TypePool pool;
  for (MPI_Datatype layout : layouts_of_ints(pool)) {
    check_against(MPI_INT, layout, {Collective::bcast}, whole_elements(typical_sizes().back(), layout));
  }
}

TEST(Datatypes, OneStridedVectorMatchesPlainIntsAroundEveryThreshold) {
  const std::vector<Collective> collectives = movements();
  std::size_t turn = 0;
  for (const std::size_t bytes : threshold_sizes()) {
    TypePool pool;
    MPI_Datatype vector =
        named("vector", pool.make(MPI_Type_vector, static_cast<int>(bytes / sizeof(int)), 1, 2, MPI_INT));
    check_against(MPI_INT, vector, {Collective::bcast}, bytes);
    if (bytes <= 256 * 1024) check_against(MPI_INT, vector, {collectives[++turn % collectives.size()]}, bytes);
  }
}

TEST(Datatypes, GapsOnOneRankAloneSurviveEveryCollective) {
  TypePool pool;
  MPI_Datatype mine = rank_in() == size_of() / 2 ? spaced_int(pool) : MPI_INT;
  for (const Collective collective : movements()) {
    for (const std::size_t bytes : typical_sizes()) {
      for (const bool in_place : {false, true})
        check_movement({.collective = collective, .in_place = in_place}, bytes, {mine, mine});
    }
  }
}

TEST(Datatypes, PredefinedTypesMoveWithoutTheirPadding) {
  const auto check_type = [](MPI_Datatype type, int stride) {
    TypePool pool;
    MPI_Datatype vector = pool.make(MPI_Type_vector, 3, 1, stride, type);
    check_movement({.collective = Collective::alltoall, .placement = {.fenced = true}}, bytes_in(type), {type, type});
    check_movement({Collective::allgather}, 100 * bytes_in(vector), {type, vector});
  };
  for (MPI_Datatype type : {MPI_CHAR, MPI_WCHAR, MPI_CHARACTER, MPI_PACKED}) check_type(type, 2);
  for (const PredefinedType& type : predefined_types()) {
    // MPICH and Open MPI 5 pack strided 16-byte reals as x87 values, which loses six of the random bytes.
    const bool is_wide = type.value.is_floating() && type.value.bytes == 16 && !mpi_is("OpenMPIv4");
    if (is_wide && type.group == Group::pair) continue;
    check_type(type.type, is_wide ? 1 : 2);
  }
}

TEST(Datatypes, MixedStructsMatchOtherLayoutsAndPackedData) {
  TypePool pool;
  MPI_Datatype padded = named("padded struct", struct_of(pool, {0, 8, 16}));
  MPI_Datatype shuffled = named("shuffled struct", struct_of(pool, {33, 0, 12}));
  for (const Collective collective : movements()) {
    for (const std::size_t bytes : allowed_sizes({1, 3000, 70'000})) {
      check_against(padded, shuffled, {collective}, whole_elements(bytes, padded));
    }
    check_against(MPI_PACKED, padded, {collective}, 7 * bytes_in(padded));
  }
}

TEST(Datatypes, CountZeroMatchesFiveOfAnEmptyType) {
  TypePool pool;
  MPI_Datatype empty = named("an empty type", pool.make(MPI_Type_contiguous, 0, MPI_INT));
  for (const Collective collective : movements()) {
    check_against(MPI_INT, empty, {collective}, 0);
    check({collective}, 8);
  }
}

TEST(Datatypes, AbsoluteAddressesWorkFromMpiBottom) {
  TypePool pool;
  MPI_Datatype spaced = spaced_int(pool);
  for (const Collective collective : movements()) {
    for (const std::size_t bytes : allowed_sizes({8, 1000, 40'000})) {
      check_movement({.collective = collective, .placement = {.bottom = true}}, bytes, {MPI_INT, spaced});
      check_movement({.collective = collective, .in_place = true, .placement = {.bottom = rank_in() % 2 == 0}}, bytes,
                     {});
    }
  }
}

TEST(Datatypes, AReusedHandleHasItsNewLayout) {
  for (int stride = 1; stride <= 12; ++stride) {
    TypePool pool;
    MPI_Datatype vector = pool.make(MPI_Type_vector, 6, 1, stride, MPI_INT);
    check_movement({Collective::allgather}, bytes_in(vector), {vector, vector});
    check_reduction({Collective::allreduce}, 3, matrix_product(vector));
  }
}

TEST(Datatypes, ATypeOutlivesTheTypesItWasMadeFrom) {
  TypePool pool;
  MPI_Datatype outer = MPI_DATATYPE_NULL;
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  {
    TypePool short_lived;
    MPI_Datatype inner = short_lived.make(MPI_Type_vector, 2, 1, 3, MPI_INT);
    check_movement({Collective::bcast}, 8, {inner, inner});
    outer = pool.make(MPI_Type_vector, 2, 1, 2, inner);
    copy = pool.make(MPI_Type_dup, inner);
  }
  pool.make(MPI_Type_vector, 2, 1, 5, MPI_INT);
  check_movement({Collective::alltoall}, 32, {outer, copy});
}

TEST(Datatypes, ColumnsResizedToOneIntTransposeAMatrix) {
  constexpr int rows = 700;
  constexpr int columns_per_rank = 3;
  TypePool pool;
  MPI_Datatype strided = pool.make(MPI_Type_vector, rows, 1, columns_per_rank * size_of(), MPI_INT);
  MPI_Datatype column = named("column", pool.make(MPI_Type_create_resized, strided, 0, sizeof(int)));
  for (const Collective collective :
       {Collective::gather, Collective::scatter, Collective::allgather, Collective::alltoall}) {
    check_against(MPI_INT, column, {collective}, columns_per_rank * bytes_in(column));
  }
}

TEST(Datatypes, ASenderMayReadTheSameDataTwice) {
  TypePool pool;
  MPI_Datatype repeated = pool.make(MPI_Type_vector, 1000, 1, 0, MPI_INT);
  const int value = 40 + rank_in();
  std::vector<int> all(1000 * size_of());
  MPI_Allgather(&value, 1, repeated, all.data(), 1000, MPI_INT, MPI_COMM_WORLD);
  for (std::size_t i = 0; i < all.size(); ++i) EXPECT_EQ(all[i], 40 + static_cast<int>(i / 1000)) << "at " << i;
}

}  // namespace
}  // namespace tutti::mpi_test
