// Reductions with operators from MPI_Op_create.

#include <gtest/gtest.h>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

void multiply(void* in, void* in_out, int* count, MPI_Datatype* type) {
  multiply_matrices(static_cast<unsigned char*>(in), static_cast<unsigned char*>(in_out), *count * bytes_in(*type));
}

void add(void* in, void* in_out, int* count, MPI_Datatype*) {
  for (int i = 0; i < *count; ++i) static_cast<int*>(in_out)[i] += static_cast<int*>(in)[i];
}

void check_with(MPI_User_function* function, bool commutes, Operation operation) {
  MPI_Op_create(function, commutes ? 1 : 0, &operation.op);
  for (const Collective collective : reductions()) {
    for (const std::size_t count : {1, 7, 1500}) check_reduction({collective}, count, operation);
  }
  MPI_Op_free(&operation.op);
}

TEST(UserOperators, ApplyInRankOrderOnEveryCommunicator) {
  for (MPI_Comm comm : communicators()) {
    for (const Collective collective : reductions()) {
      for (int root = 0; root < (has_root(collective) ? size_of(comm) : 1); ++root) {
        for (const std::size_t bytes : typical_sizes()) {
          check_reduction({collective, comm, root, root % 2 == 1}, bytes / sizeof(int), matrix_product(MPI_INT));
        }
      }
    }
  }
}

TEST(UserOperators, ApplyInRankOrderInPlace) {
  for (const Collective collective : reductions()) {
    for (const std::size_t bytes : typical_sizes()) {
      check_reduction({.collective = collective, .in_place = true}, bytes / sizeof(int), matrix_product(MPI_INT));
    }
  }
}

TEST(UserOperators, SeeEveryLayoutAsTheUserDescribedIt) {
  TypePool pool;
  for (MPI_Datatype layout : layouts_of_ints(pool)) {
    for (const Collective collective : reductions()) {
      check_reduction({collective}, 1, matrix_product(layout));
      check_reduction({.collective = collective, .in_place = true}, 5000 / bytes_in(layout), matrix_product(layout));
    }
  }
}

TEST(UserOperators, GetWholeElementsOfUpToSixteenKibibytes) {
  TypePool pool;
  for (const int ints : {3, 513, 4095, 4096}) {
    for (MPI_Datatype element :
         {pool.make(MPI_Type_contiguous, ints, MPI_INT), pool.make(MPI_Type_vector, ints, 1, 2, MPI_INT)}) {
      for (const Collective collective : reductions()) {
        check_reduction({collective}, collective == Collective::allreduce ? 11 : 2, matrix_product(element));
      }
    }
  }
}

TEST(UserOperators, WorkOnAbsoluteAddresses) {
  for (const Collective collective : reductions()) {
    for (const std::size_t count : {1, 3000}) {
      Operation product = matrix_product(MPI_INT);
      check_reduction({.collective = collective, .in_place = true, .placement = {.bottom = true}}, count, product);
    }
  }
}

TEST(UserOperators, AcceptAnEmptyType) {
  TypePool pool;
  const Operation product = matrix_product(pool.make(MPI_Type_contiguous, 0, MPI_INT));
  for (const Collective collective : reductions()) {
    check_reduction({collective}, 5, product);
    check({collective}, 8);
  }
}

TEST(UserOperators, GetAlignedElements) {
  const auto multiply_aligned = [](void* in, void* in_out, int* count, MPI_Datatype* type) {
    const auto addresses = reinterpret_cast<std::uintptr_t>(in) | reinterpret_cast<std::uintptr_t>(in_out);
    if (addresses % alignof(long double) != 0) fail("the user function got a misaligned long double");
    multiply(in, in_out, count, type);
  };
  check_with(multiply_aligned, false, matrix_product(MPI_LONG_DOUBLE));
}

TEST(UserOperators, GetTheHandleOfTheCallersDatatype) {
  static MPI_Datatype callers_type;
  TypePool pool;
  callers_type = pool.make(MPI_Type_contiguous, 3, MPI_INT);
  const auto multiply_known = [](void* in, void* in_out, int* count, MPI_Datatype* type) {
    if (*type != callers_type) fail("the user function got another datatype");
    multiply(in, in_out, count, type);
  };
  check_with(multiply_known, false, matrix_product(callers_type));
}

TEST(UserOperators, AReusedHandleHasItsNewFunction) {
  for (int round = 0; round < 2; ++round) {
    check_with(add, true, sum_of_ints());
    check_with(multiply, false, matrix_product(MPI_INT));
  }
}

TEST(UserOperators, MayTakeLargeCounts) {
  if (!has_large_counts) GTEST_SKIP() << "the host has no MPI-4 large counts";
  for (const Collective collective : reductions()) {
    for (const bool large_count : {false, true}) {
      check_reduction({.collective = collective, .large_count = large_count}, large_count ? 3 : 900,
                      matrix_product(MPI_INT, true));
    }
  }
}

}  // namespace
}  // namespace tutti::mpi_test
