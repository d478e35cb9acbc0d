// Collectives in device memory, and the choice of paths, which jobs/test_gpu.py checks from outside.

#include <dlfcn.h>

#include <deque>

#include "mpi/support/device_messages.hpp"
#include "mpi/support/spy.h"

namespace tutti::mpi_test {
namespace {

constexpr std::array over_ipc = {Collective::allreduce, Collective::reduce_scatter, Collective::reduce_scatter_block,
                                 Collective::allgather, Collective::bcast,          Collective::alltoall};

TEST(DeviceCollectives, AreRightInEveryShapeThatGoesOverIpc) {
  TypePool pool;
  const std::array<MPI_Datatype, 3> layouts = {MPI_INT, pool.make(MPI_Type_vector, 3, 12, 20, MPI_INT),
                                               spaced_int(pool)};
  for (const Collective collective : over_ipc) {
    for (int round = 0; round < 6; ++round) {
      const Call call{.collective = collective,
                      .root = (5 * round) % size_of(),
                      .in_place = round % 2 == 1,
                      .placement = {.offset_bytes = round * round},
                      .salt = 1U + round};
      const std::size_t bytes = 144 * (500 + round);
      is_reduction(collective) ? check(call, bytes)
                               : check_movement(call, bytes, {layouts[(rank_in() + round) % 3], layouts[round % 3]});
    }
  }
}

void call_one_of_each_kind(Where where) {
  using enum Collective;
  for (const Collective collective : {allreduce, bcast, gather, alltoallv, reduce_scatter})
    check({.collective = collective, .placement = {.where = where}}, 200'000);
}

// Any MPI can use managed memory, and so stands in for one that is CUDA-aware.
TEST(DevicePaths, AllOnGpus) { call_one_of_each_kind(Where::managed); }
TEST(DevicePaths, OneOnTheHost) { call_one_of_each_kind(rank_in() == 1 ? Where::host : Where::managed); }
TEST(DevicePaths, AllOnTheHost) { call_one_of_each_kind(Where::host); }

TEST(DevicePaths, InARace) {
  for (unsigned round = 0; round < 24; ++round) {
    const Where where = round % 5 == 4 && rank_in() == 1 ? Where::host : Where::managed;
    check({.collective = Collective::allgather, .placement = {.where = where}, .salt = round}, 70'000);
  }
}

TEST(DevicePaths, OfARingOfMessages) {
  const int next = (rank_in() + 1) % size_of();
  const int previous = (rank_in() + size_of() - 1) % size_of();
  Letter out(70'001, MPI_INT);
  Letter in(out.count + 5, MPI_INT);
  for (int round = 0; round < 6; ++round) {
    out.write(random_bytes(mix(rank_in(), round), out.bytes()));
    MPI_Sendrecv(out.data(), out.count, MPI_INT, next, 0, in.data(), in.count, MPI_INT, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    in.expect(random_bytes(mix(previous, round), out.bytes()));
  }
}

TEST(DevicePaths, OfThreeLengths) {
  for (const std::size_t bytes : {8, 200'000, 3 << 20}) check({.collective = Collective::allreduce}, bytes);
}

TEST(DevicePaths, OneLongBcast) { check({.collective = Collective::bcast, .root = 1}, 2 << 20); }
TEST(DevicePaths, OneLongSum) { check({.collective = Collective::allreduce}, 2 << 20); }

TEST(DeviceCollectives, GiveTheBitsOfHostMemory) {
  constexpr int count = 30'001;
  std::vector<float> input(count);
  Random random(rank_in());
  for (float& value : input)
    value = static_cast<float>(random.between(-99'999, 99'999)) / static_cast<float>(random.between(1, 9999));
  Bytes expected(count * sizeof(float));
  MPI_Allreduce(input.data(), expected.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  for (const Where where : {Where::device, rank_in() == 1 ? Where::host : Where::device}) {
    Letter letter(count, MPI_FLOAT, where);
    letter.write(pack(input.data(), count, MPI_FLOAT));
    MPI_Allreduce(MPI_IN_PLACE, letter.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    letter.expect(expected);
  }
}

TEST(DeviceOddities, AnAllgatherMayFillOtherFieldsOfTheSameRecords) {
  constexpr int records = 10'000;
  using Record = std::array<int, 8>;
  TypePool pool;
  const auto fields = [&](int first) {
    MPI_Datatype both =
        pool.make(MPI_Type_indexed, 2, std::array{1, 2}.data(), std::array{first, first + 2}.data(), MPI_INT);
    return pool.make(MPI_Type_create_resized, both, 0, sizeof(Record));
  };
  std::vector<Record> all(static_cast<std::size_t>(records) * size_of(), {7, 0, 8, 9});
  const std::size_t bytes = all.size() * sizeof(Record);
  const gpu_test::ProgramMemory memory(Where::device, bytes);
  memory.write(0, all.data(), bytes);
  MPI_Allgather(memory.data() + bytes / size_of() * rank_in(), records, fields(0), memory.data(), records, fields(4),
                MPI_COMM_WORLD);
  memory.read(0, all.data(), bytes);
  EXPECT_EQ(std::ranges::count(all, Record{7, 0, 8, 9, 7, 0, 8, 9}), all.size());
}

TEST(DeviceOddities, AnIntercommunicatorWorks) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  const bool is_first = rank_in() == 0;
  MPI_Comm_split(MPI_COMM_WORLD, is_first ? 0 : 1, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_first ? 1 : 0, 0, &both);
  const int others = size_of() - 1;
  const int root = is_first ? MPI_ROOT : 0;
  Letter one(100, MPI_UNSIGNED_CHAR);
  Letter all(100 * others, MPI_UNSIGNED_CHAR);
  if (is_first) all.write(random_bytes(1, all.bytes()));
  MPI_Scatter(all.data(), 100, all.type, one.data(), 100, one.type, root, both);
  all.write(Bytes(all.bytes()));
  MPI_Gather(one.data(), 100, one.type, all.data(), 100, all.type, root, both);
  all.expect(is_first ? random_bytes(1, all.bytes()) : Bytes(all.bytes()));

  one.write(Bytes(100, 1));
  MPI_Reduce(one.data(), all.data(), 100, one.type, MPI_SUM, root, both);
  MPI_Bcast(is_first ? all.data() : one.data(), 100, one.type, root, both);
  one.expect(Bytes(100, is_first ? 1 : others));
  EXPECT_EQ(spy_take_host_calls(), 4);
  MPI_Comm_free(&both);
  MPI_Comm_free(&half);
}

TEST(DeviceOddities, OneAlltoallwMayHaveBlocksInBothMemories) {
  std::deque<Letter> letters;
  std::array<std::vector<MPI_Datatype>, 2> types;
  TypePool pool;
  for (int block = 0; block < 2 * size_of(); ++block) {
    Letter& letter = letters.emplace_back(50, MPI_INT, block % 3 == 0 ? Where::host : Where::device);
    if (block < size_of()) letter.write(random_bytes(mix(rank_in(), block), letter.bytes()));
    const auto address = reinterpret_cast<MPI_Aint>(letter.data());
    types[block / size_of()].push_back(pool.make(MPI_Type_create_hindexed_block, 1, 50, &address, MPI_INT));
  }
  const std::vector<int> ones(size_of(), 1);
  const std::vector<int> zeros(size_of());
  MPI_Alltoallw(MPI_BOTTOM, ones.data(), zeros.data(), types[0].data(), MPI_BOTTOM, std::vector(ones).data(),
                zeros.data(), types[1].data(), MPI_COMM_WORLD);
  for (int from = 0; from < size_of(); ++from)
    letters[size_of() + from].expect(random_bytes(mix(from, rank_in()), 200));
}

TEST(DeviceOddities, APersistentCollectiveReadsItsInputAtEachStart) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  const auto prepare = MPI_Allreduce_init;
#else
  using Prepare = int (*)(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Info, MPI_Request*);
  const auto prepare = reinterpret_cast<Prepare>(dlsym(RTLD_DEFAULT, "MPIX_Allreduce_init"));
#endif
  Letter letter(100, MPI_UNSIGNED_CHAR);
  MPI_Request request = MPI_REQUEST_NULL;
  prepare(MPI_IN_PLACE, letter.data(), 100, letter.type, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  for (const int value : {1, 7}) {
    letter.write(Bytes(100, value));
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    letter.expect(Bytes(100, value * size_of()));
  }
  MPI_Request_free(&request);
  expect_path(Path::either);
}

TEST(DeviceOddities, AGpuMayBeResetBetweenCalls) {
  for (int life = 0; life < 2; ++life) {
    for (const std::size_t bytes : {8, 100'000}) check({.collective = Collective::allreduce}, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    gpu_test::reset_gpu(rank_in());
  }
}

TEST(DeviceFailures, OfOneGpuEndTheCallOnAllRanksWithAnError) {
  MPI_Comm comm = duplicate();
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const Letter letter(100'000, MPI_INT);
  EXPECT_NE(MPI_Allreduce(MPI_IN_PLACE, letter.data(), letter.count, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
  check({.collective = Collective::allreduce, .comm = comm, .placement = {.where = Where::host}}, 100'000);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace tutti::mpi_test
