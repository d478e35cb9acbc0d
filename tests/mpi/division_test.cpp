// MPI_Comm_dup and MPI_Comm_split, in which the children's teams form over the parent's.

#include <gtest/gtest.h>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

MPI_Comm split(MPI_Comm parent, int colour, int key) {
  MPI_Comm child = MPI_COMM_NULL;
  MPI_Comm_split(parent, colour, key, &child);
  return child;
}

void check_and_free(MPI_Comm comm, std::uint64_t salt) {
  if (comm == MPI_COMM_NULL) return;
  check({.collective = Collective::allgather, .comm = comm, .salt = salt}, 8);
  check({.collective = Collective::bcast, .comm = comm, .root = size_of(comm) - 1, .salt = salt}, 5000);
  MPI_Comm_free(&comm);
}

TEST(Division, KeepsColoursApartAndKeysInOrder) {
  for (std::uint64_t round = 0; round < 20; ++round) {
    Random own(mix(options().seed + round, rank_in()));
    const int colour = own.one_in(4) ? MPI_UNDEFINED : own.between(0, 1) * 1'000'000;
    check_and_free(split(MPI_COMM_WORLD, colour, own.between(-1, 1)), round);
  }
}

TEST(Division, ChildrenOutliveParentsThatMadeNoCollective) {
  MPI_Comm parent = duplicate();
  for (std::uint64_t generation = 0; generation < 4; ++generation) {
    MPI_Comm unused = duplicate(parent);
    MPI_Comm child = split(parent, 0, -rank_in(parent));
    MPI_Comm_free(&unused);
    MPI_Comm_free(&parent);
    check({.collective = Collective::scan, .comm = child, .salt = generation}, 8);
    parent = child;
  }
  MPI_Comm_free(&parent);
}

TEST(Division, UnusedChildrenLeaveRingsForUsedOnes) {
  std::vector<MPI_Comm> unused(100);
  for (MPI_Comm& comm : unused) comm = duplicate();
  check_and_free(duplicate(), 0);
  check_and_free(unused.back(), 1);
  unused.pop_back();
  for (MPI_Comm& comm : unused) MPI_Comm_free(&comm);
}

TEST(Division, ATeamFormsWhileAnIdupOfItsCommunicatorIsPending) {
  for (std::uint64_t round = 0; round < 10; ++round) {
    // A communicator that is made in this way has no team yet.
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_create(MPI_COMM_WORLD, group, &parent);
    MPI_Group_free(&group);
    const bool divides = round % 2 == 1;
    MPI_Comm first = divides ? duplicate(parent) : MPI_COMM_NULL;

    MPI_Comm late = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(parent, &late, &request);
    MPI_Comm second = divides ? duplicate(parent) : MPI_COMM_NULL;
    check({.collective = Collective::allreduce, .comm = parent, .salt = round}, 8);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (MPI_Comm comm : {first, late, second, parent}) check_and_free(comm, round);
  }
}

TEST(Division, ACopyCallbackMayUseTheParent) {
  const auto copy = [](MPI_Comm parent, int, void*, void*, void*, int* keep) {
    check({Collective::allreduce, parent}, 8);
    *keep = 0;
    return static_cast<int>(MPI_SUCCESS);
  };
  MPI_Comm parent = duplicate();
  int keyval = 0;
  MPI_Comm_create_keyval(copy, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
  MPI_Comm_set_attr(parent, keyval, nullptr);
  for (std::uint64_t round = 0; round < 3; ++round) check_and_free(duplicate(parent), round);
  check_and_free(parent, 3);
  MPI_Comm_free_keyval(&keyval);
}

TEST(Division, AFailedCopyCallbackLeavesTheParentInStep) {
  const auto refuse = [](MPI_Comm, int, void*, void*, void*, int*) { return static_cast<int>(MPI_ERR_OTHER); };
  MPI_Comm parent = duplicate();
  MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
  check({Collective::allreduce, parent}, 8);
  int keyval = 0;
  MPI_Comm_create_keyval(refuse, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
  MPI_Comm_set_attr(parent, keyval, nullptr);
  MPI_Comm child = MPI_COMM_NULL;
  EXPECT_NE(MPI_Comm_dup(parent, &child), MPI_SUCCESS);
  check_and_free(parent, 1);
  MPI_Comm_free_keyval(&keyval);
}

}  // namespace
}  // namespace tutti::mpi_test
