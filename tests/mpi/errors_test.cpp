// Invalid calls: the error's class reaches the user's handler once, and the communicator stays usable.

#include <gtest/gtest.h>

#include <numeric>
#include <optional>

#include <algorithm>

#include "mpi/support/check.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

int class_of(int code) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  return error_class;
}

int runs = 0;
void count_run(MPI_Comm* /*comm*/, int* /*code*/, ...) { ++runs; }

class Errors : public testing::Test {
 protected:
  using Spoil = std::function<void(Arguments&)>;

  static void SetUpTestSuite() {
    comm = duplicate();
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(record, &handler);
    // Set after the first collective, by which time Tutti has set the communicator up.
    MPI_Barrier(comm);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
  }

  static void TearDownTestSuite() { MPI_Comm_free(&comm); }

  static void expect_error(int code, int expected, const std::string& call) {
    EXPECT_EQ(class_of(code), expected) << call;
    EXPECT_EQ(handled, expected == MPI_SUCCESS ? std::vector<int>{} : std::vector{expected}) << call;
    handled.clear();
  }

  /// Every rank makes the same mistake in each collective for which `applies` holds. Without an `expected` class the
  /// call must reach the MPI, for its operator.
  static void expect_rejected(bool (*applies)(Collective), std::optional<int> expected, const Spoil& spoil) {
    for (const Collective collective : all_collectives) {
      if (collective == Collective::barrier || !applies(collective)) continue;
      for (const bool large_count : {false, true}) {
        std::vector<int> sent(8 * size_of());
        std::vector<int> received(sent.size());
        Arguments arguments{side_of_ints(collective, sent.data(), 1, size_of()),
                            side_of_ints(collective, received.data(), 1, size_of()), MPI_SUM, 0, comm};
        spoil(arguments);
        const std::string call = describe({.collective = collective, .comm = comm, .large_count = large_count});
        note_latest_call(call);
        const int code = invoke(collective, arguments, large_count);
        // MPICH 4.0 now and then gives another class, and its successors take some of these operators.
        if (expected || mpi_is("OpenMPI")) expect_error(code, expected.value_or(MPI_ERR_OP), call);
        handled.clear();
        expect_path(expected ? Path::tutti : Path::host, call);
        check({collective, comm}, 8);
      }
    }
  }

  static bool any(Collective) { return true; }

  static Spoil use_type(MPI_Datatype type) {
    return [type](Arguments& arguments) {
      for (Side* side : {&arguments.send, &arguments.receive})
        side->types.assign(side->types.size(), side->type = type);
    };
  }

  /// Every rank sends blocks of `sent` ints, but the last one has room for blocks of `room`.
  static void check_mismatch(Collective collective, int sent, int room) {
    constexpr int filler = -1;
    const int me = rank_in();
    const int last = size_of() - 1;
    const int root = is_gather(collective) ? last : 0;
    const int my_room = me == last ? room : sent;
    std::vector<int> source(sent * size_of(), me + 1);
    std::vector<int> target((std::max(sent, room) + 1) * size_of(), filler);
    const bool is_bcast_root = collective == Collective::bcast && me == root;
    if (is_bcast_root) std::fill_n(target.begin(), sent, me + 1);
    const Arguments arguments{.send = side_of_ints(collective, source.data(), sent, size_of()),
                              .receive = side_of_ints(collective, target.data(), my_room, size_of()),
                              .root = root,
                              .comm = comm};
    const std::string call =
        describe({collective, comm, root}) + ", " + std::to_string(sent) + " ints into " + std::to_string(room);
    note_latest_call(call);
    const bool is_strict = host_version().starts_with("MPICH") || host_version().starts_with("MVAPICH");
    const int otherwise =
        collective == Collective::bcast && my_room > sent && is_strict ? static_cast<int>(MPI_ERR_OTHER) : MPI_SUCCESS;
    expect_error(invoke(collective, arguments), my_room < sent ? MPI_ERR_TRUNCATE : otherwise, call);
    expect_path(Path::tutti, call);

    const bool from_root = collective == Collective::bcast || is_scatter(collective);
    const int blocks = from_root ? 1 : is_gather(collective) && me != root ? 0 : size_of();
    std::vector<int> expected(target.size(), filler);
    for (int block = 0; block < blocks; ++block)
      std::fill_n(&expected[block * my_room], std::min(sent, my_room), block + 1);
    // What a truncated receive leaves inside its buffer is not specified.
    const int first = my_room < sent ? blocks * my_room : 0;
    EXPECT_TRUE(std::equal(target.begin() + first, target.end(), expected.begin() + first)) << call;
    check({collective, comm}, 8);
  }

  static inline MPI_Comm comm;
  static inline std::vector<int> handled;

 private:
  static void record(MPI_Comm* failed, int* code, ...) {
    if (*failed != comm) fail("the handler got another communicator");
    handled.push_back(class_of(*code));
  }
};

TEST_F(Errors, ANegativeCountIsErrCount) {
  expect_rejected(any, MPI_ERR_COUNT, [](Arguments& arguments) {
    for (Side* side : {&arguments.send, &arguments.receive}) side->counts.assign(side->counts.size(), side->count = -1);
  });
}

TEST_F(Errors, ANullTypeIsErrType) { expect_rejected(any, MPI_ERR_TYPE, use_type(MPI_DATATYPE_NULL)); }

TEST_F(Errors, AnUncommittedTypeIsErrType) {
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
  expect_rejected(any, MPI_ERR_TYPE, [&](Arguments& arguments) {
    use_type(uncommitted)(arguments);
    arguments.op = matrix_product(MPI_INT).op;
  });
  MPI_Type_free(&uncommitted);
}

TEST_F(Errors, ARootOutsideTheCommunicatorIsErrRoot) {
  for (const int root : {size_of(), -77})
    expect_rejected(has_root, MPI_ERR_ROOT, [=](Arguments& arguments) { arguments.root = root; });
}

TEST_F(Errors, ANullOperatorIsErrOp) {
  expect_rejected(is_reduction, MPI_ERR_OP, [](Arguments& arguments) { arguments.op = MPI_OP_NULL; });
}

TEST_F(Errors, AnOperatorThatIsNotDefinedForTheTypeIsLeftToTheHost) {
  const std::pair<MPI_Op, MPI_Datatype> mistakes[] = {
      {MPI_BAND, MPI_FLOAT}, {MPI_MAXLOC, MPI_INT}, {MPI_SUM, MPI_2INT}, {MPI_MAX, MPI_C_FLOAT_COMPLEX}};
  for (const auto& mistake : mistakes) {
    expect_rejected(is_reduction, std::nullopt, [&](Arguments& arguments) {
      arguments.op = mistake.first;
      use_type(mistake.second)(arguments);
    });
  }
}

TEST_F(Errors, APredefinedOperatorOnADerivedTypeIsLeftToTheHost) {
  TypePool pool;
  expect_rejected(is_reduction, std::nullopt, use_type(pool.make(MPI_Type_vector, 2, 1, 2, MPI_INT)));
}

TEST_F(Errors, InPlaceAsTheResultOfAllreduceIsErrBuffer) {
  const int term = 1;
  expect_error(MPI_Allreduce(&term, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER, "allreduce");
}

TEST_F(Errors, AliasedBuffersFailOnAllRanksOrOnNoneAsOnTheHost) {
  std::vector<int> data(size_of());
  const std::vector<int> counts(size_of(), 1);
  std::vector<int> offsets(size_of());
  std::iota(offsets.begin(), offsets.end(), 0);
  const auto exscan = [&](auto* function) { return function(data.data(), data.data(), 1, MPI_INT, MPI_SUM, comm); };
  const auto alltoallv = [&](auto* function) {
    return function(data.data(), counts.data(), offsets.data(), MPI_INT, data.data(), counts.data(), offsets.data(),
                    MPI_INT, comm);
  };
  const auto compare = [](auto call, auto* ours, auto* hosts, const char* name) {
    // Newer MPICHs return success once a program's handler has returned, and MPICH 4.0 now and then loses the class.
    call(hosts);
    const int expected = handled.empty() ? MPI_SUCCESS : MPI_ERR_BUFFER;
    handled.clear();
    expect_error(call(ours), expected, name);
    expect_path(Path::tutti, name);
    check({Collective::allreduce, comm}, 8);
  };
  compare(exscan, MPI_Exscan, TUTTI_NATIVE(Exscan), "exscan");
  compare(alltoallv, MPI_Alltoallv, TUTTI_NATIVE(Alltoallv), "alltoallv");
}

TEST_F(Errors, AnAliasedNonblockingExscanEndsAsTheBlockingOneOnEveryRank) {
  int data = 1;
  const bool is_refused = MPI_Exscan(&data, &data, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS;
  check({Collective::allreduce, comm}, 8);
  handled.clear();
  if (size_of() == 1) return;
  data = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  expect_error(MPI_Iexscan(&data, &data, 1, MPI_INT, MPI_SUM, comm, &request),
               is_refused ? MPI_ERR_BUFFER : MPI_SUCCESS, "iexscan");
  expect_path(Path::tutti);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(data, is_refused || rank_in() == 0 ? 1 : rank_in());
}

TEST_F(Errors, ANullCommunicatorIsErrComm) {
  // MPI 3 raises this on the world, MPI 4 on MPI_COMM_SELF.
  for (MPI_Comm fallback : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(fallback, MPI_ERRORS_RETURN);
  for (const Collective collective : all_collectives) {
    int sent = 0;
    int received = 0;
    const Arguments arguments{side_of_ints(collective, &sent, 1, 1), side_of_ints(collective, &received, 1, 1), MPI_SUM,
                              0, MPI_COMM_NULL};
    EXPECT_EQ(class_of(invoke(collective, arguments)), MPI_ERR_COMM) << name_of(collective);
    expect_path(Path::either);
  }
  for (MPI_Comm fallback : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(fallback, MPI_ERRORS_ARE_FATAL);
}

TEST_F(Errors, ARefusedCallOnACommunicatorRunsTheHandlerOnceAndSpoilsNothing) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_run, &handler);
  for (MPI_Comm fallback : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(fallback, handler);
  MPI_Errhandler_free(&handler);

  // MPICH 5 and MVAPICH return success once a handler has run.
  const bool forgets = mpi_is("MPICHVersion:5") || mpi_is("MVAPICH");
  EXPECT_EQ(class_of(MPI_Barrier(MPI_COMM_NULL)), forgets ? MPI_SUCCESS : MPI_ERR_COMM);
  EXPECT_EQ(std::exchange(runs, 0), 1);
  expect_path(Path::host);
  MPI_Comm world = MPI_COMM_WORLD;
  if (rank_in() == 0) MPI_Comm_free(&world);
  EXPECT_EQ(std::exchange(runs, 0), rank_in() == 0);
  for (MPI_Comm fallback : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(fallback, MPI_ERRORS_ARE_FATAL);
  check({Collective::allreduce, MPI_COMM_WORLD}, 8);
}

TEST_F(Errors, ElementsOfDifferentSizesInAReductionAreAnErrorAndNoWrongResult) {
  if (size_of() != 2) GTEST_SKIP() << "needs two ranks";
  TypePool pool;
  const int ints = rank_in() == 0 ? 1 : 3;
  MPI_Datatype element = pool.make(MPI_Type_contiguous, ints, MPI_INT);
  std::vector<int> values(150'000);
  expect_error(MPI_Allreduce(MPI_IN_PLACE, values.data(), 150'000 / ints, element, matrix_product(element).op, comm),
               MPI_ERR_TRUNCATE, "allreduce");
}

TEST_F(Errors, AFailureInANonblockingCallReachesItsOwnCommunicator) {
  if (size_of() != 2) GTEST_SKIP() << "needs two ranks";
  if (!host_packs_darrays()) GTEST_SKIP() << "the host refuses such a type";
  TypePool pool;
  const MPI_Datatype type = unreadable_type(pool);
  MPI_Request request = MPI_REQUEST_NULL;
  int unused = 0;
  expect_error(MPI_Ibcast(&unused, 1, type, 0, comm, &request), MPI_ERR_INTERN, "ibcast");
}

TEST_F(Errors, OneRanksMistakeInANonblockingCallSpoilsNoLaterCommunicator) {
  if (size_of() != 2) GTEST_SKIP() << "needs two ranks";
  const auto with_team = [] {
    MPI_Comm made = duplicate();
    MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
    MPI_Barrier(made);
    return made;
  };
  std::vector<int> data(256);
  const auto broadcast = [&](MPI_Comm among, int value) {
    std::ranges::fill(data, rank_in() == 1 ? value : -1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(data.data(), static_cast<int>(data.size()), MPI_INT, 1, among, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(data, std::vector(data.size(), value));
  };
  MPI_Comm spoilt = with_team();
  MPI_Request unused = MPI_REQUEST_NULL;
  if (rank_in() == 0) {
    EXPECT_EQ(class_of(MPI_Ibcast(data.data(), -1, MPI_INT, 0, spoilt, &unused)), MPI_ERR_COUNT);
  }
  MPI_Comm_free(&spoilt);
  MPI_Barrier(comm);

  // The root is done with each communicator, and fills new memory, before the other rank has read anything.
  std::array<MPI_Comm, 4> later{};
  std::ranges::generate(later, with_team);
  if (rank_in() == 0) MPI_Barrier(comm);
  for (int value = 0; MPI_Comm & among : later) {
    broadcast(among, ++value);
    MPI_Comm_free(&among);
  }
  if (rank_in() == 1) MPI_Barrier(comm);
}

constexpr std::array<std::pair<int, int>, 6> shorter_and_longer = {
    {{1, 2}, {3, 100}, {400, 401}, {2, 9000}, {9000, 9001}, {3000, 50'000}}};

TEST_F(Errors, AShortReceiveIsErrTruncateAndWritesNothingPastItsBuffer) {
  if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
  for (const Collective collective : movements()) {
    for (const auto& [shorter, longer] : shorter_and_longer) check_mismatch(collective, longer, shorter);
  }
}

TEST_F(Errors, ALongReceiveIsToleratedWhereTheHostToleratesIt) {
  if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
  for (const Collective collective : movements()) {
    for (const auto& [shorter, longer] : shorter_and_longer) check_mismatch(collective, shorter, longer);
  }
}

}  // namespace
}  // namespace tutti::mpi_test
