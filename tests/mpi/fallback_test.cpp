// Calls that Tutti hands to the host, where they must arrive unchanged.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cctype>
#include <cstdlib>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

/// Joins rank 0 to the others.
MPI_Comm make_intercommunicator() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() == 0 ? 0 : 1, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank_in() == 0 ? 1 : 0, 0, &bridge);
  MPI_Comm_free(&half);
  return bridge;
}

/// What rank 0 of the world receives first, when each rank sends its rank plus one.
int first_received_across(Collective collective, int others) {
  if (collective == Collective::barrier) return 0;
  return is_reduction(collective) ? (others + 1) * (others + 2) / 2 - 1 : 2;
}

/// Frees a communicator that Tutti has served, with `callback` on one attribute older than that and one newer.
void free_with_callback(MPI_Comm_delete_attr_function* callback) {
  MPI_Comm comm = duplicate();
  int calls = 0;
  std::array<int, 2> keys{};
  for (int& key : keys) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr);
    MPI_Comm_set_attr(comm, key, &calls);
    check({Collective::allreduce, comm}, 8);
  }
  MPI_Comm_free(&comm);
  for (int& key : keys) MPI_Comm_free_keyval(&key);
  EXPECT_EQ(calls, 2);
}

bool is_switched_off(Collective collective) {
  std::string variable = "TUTTI_";
  for (const char letter : name_of(collective)) variable += static_cast<char>(std::toupper(letter));
  const char* value = std::getenv(variable.c_str());
  return value != nullptr && std::string_view(value) == "host";
}

TEST(Fallback, IntercommunicatorsGoToTheHostUntilMerged) {
  if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
  MPI_Comm bridge = make_intercommunicator();
  const int others = size_of() - 1;
  for (const Collective collective : all_collectives) {
    // Scans are not defined here, and the scattering reductions need groups of one size.
    if (name_of(collective).ends_with("scan") || (name_of(collective).starts_with("reduce_scatter") && others > 1))
      continue;
    std::vector<int> sent(others, rank_in() + 1);
    std::vector<int> received(others, collective == Collective::bcast && rank_in() == 1 ? 2 : 0);
    const bool flows_to_root = is_gather(collective) || collective == Collective::reduce;
    const int root_rank = flows_to_root ? 0 : 1;
    const bool in_roots_group = flows_to_root == (rank_in() == 0);
    const Arguments arguments{.send = side_of_ints(collective, sent.data(), 1, others),
                              .receive = side_of_ints(collective, received.data(), 1, others),
                              .op = MPI_SUM,
                              .root = rank_in() == root_rank ? MPI_ROOT
                                      : in_roots_group       ? MPI_PROC_NULL
                                                             : 0,
                              .comm = bridge};
    invoke_checked({.collective = collective, .path = Path::host}, arguments, std::string(name_of(collective)));
    if (rank_in() == 0) {
      EXPECT_EQ(received[0], first_received_across(collective, others)) << name_of(collective);
    }
  }
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(bridge, rank_in() == 0 ? 1 : 0, &merged);
  // One of its groups might be a session's.
  const bool has_sessions = dlsym(RTLD_DEFAULT, "MPI_Session_init") != nullptr;
  check({.collective = Collective::allgather, .comm = merged, .path = has_sessions ? Path::host : Path::tutti}, 8);
  MPI_Comm_free(&merged);
  MPI_Comm_free(&bridge);
}

TEST(Fallback, UserOperatorsOnElementsAbove128KibibytesGoToTheHost) {
  TypePool pool;
  const Operation product = matrix_product(pool.make(MPI_Type_contiguous, 128 * 256 + 1, MPI_INT));
  for (const Collective collective : reductions()) {
    check_reduction({.collective = collective, .path = Path::host}, 2, product);
    check({collective}, 8);
  }
}

TEST(Fallback, ACommunicatorBeingFreedGoesToTheHostInItsDeleteCallbacks) {
  free_with_callback([](MPI_Comm comm, int, void* calls, void*) -> int {
    check({.collective = Collective::allreduce, .comm = comm, .path = Path::host}, 8);
    ++*static_cast<int*>(calls);
    return MPI_SUCCESS;
  });
}

TEST(Fallback, ADeleteCallbackThatARequestDefersGoesToTheHostToo) {
  const auto sum = [](MPI_Comm comm, int, void* total, void*) -> int {
    return MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INT, MPI_SUM, comm);
  };
  int keyval = 0;
  int total = 1;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum, &keyval, nullptr);
  MPI_Comm comm = duplicate();
  MPI_Comm_set_attr(comm, keyval, &total);
  check({Collective::barrier, comm}, 0);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) MPI_Send_init(nullptr, 0, MPI_INT, 0, 0, comm, &request);
  MPI_Comm_free(&comm);
  if (rank_in() == 0) MPI_Request_free(&request);
  expect_path(Path::host);
  EXPECT_EQ(total, size_of());
  MPI_Comm_free_keyval(&keyval);
}

TEST(Fallback, DeleteCallbacksMayUseAndFreeOtherCommunicators) {
  free_with_callback([](MPI_Comm, int, void* calls, void*) -> int {
    MPI_Comm inner = duplicate();
    check({.collective = Collective::allgather, .comm = inner, .path = Path::either}, 8);
    MPI_Comm_free(&inner);
    check({.collective = Collective::allreduce, .path = Path::either}, 8);
    ++*static_cast<int*>(calls);
    return MPI_SUCCESS;
  });
}

// Needs TUTTI_<COLLECTIVE>=host for some collectives.
TEST(SwitchedOff, CollectivesGoToTheHostAndTheRestStay) {
  int switched_off = 0;
  for (const Collective collective : all_collectives) {
    const Path path = is_switched_off(collective) ? Path::host : Path::tutti;
    switched_off += path == Path::host ? 1 : 0;
    check({.collective = collective, .root = size_of() - 1, .path = path}, 24);
    check({.collective = collective, .in_place = true, .path = path}, 24);
    check({.collective = collective, .root = size_of() - 1, .large_count = true, .path = path}, 3000);
  }
  EXPECT_GT(switched_off, 0);
}

// Needs TUTTI_ARENA=2M.
TEST(SmallArena, CommunicatorsThatDoNotFitGoToTheHostOnAllRanks) {
  check({Collective::allreduce}, 8);
  std::array<MPI_Comm, 4> comms{};
  Path path = Path::tutti;
  for (MPI_Comm& comm : comms) {
    comm = duplicate();
    path = check({.collective = Collective::allreduce, .comm = comm, .path = Path::either}, 8);
    check({.collective = Collective::alltoall, .comm = comm, .path = path}, 3000);
  }
  EXPECT_TRUE(path == Path::host);
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  check({Collective::allreduce}, 3000);
}

// Needs TUTTI_ARENA=2M.
TEST(SmallArena, OneRankWithNoRoomTakesItsPeersToTheHost) {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  std::vector<MPI_Comm> comms;
  for (int i = 0; i < 3 && pair != MPI_COMM_NULL; ++i) {
    comms.push_back(duplicate(pair));
    check({.collective = Collective::barrier, .comm = comms.back(), .path = Path::either}, 0);
  }
  comms.push_back(duplicate());
  check({.collective = Collective::allgather, .comm = comms.back(), .path = Path::host}, 8);
  if (pair != MPI_COMM_NULL) comms.push_back(pair);
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace tutti::mpi_test
