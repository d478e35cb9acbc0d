// The predefined reduction operators.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

using ValueAt = std::function<long double(int rank, std::size_t index)>;

Operation with_values(const PredefinedType& type, MPI_Op op, const ValueAt& value_at) {
  Operation operation = predefined_operation(type, op);
  operation.input = [scalar = type.value, value_at](int rank, std::uint64_t, std::size_t count) {
    Bytes bytes(count * scalar.bytes);
    for (std::size_t i = 0; i < count; ++i) scalar.store(value_at(rank, i), &bytes[i * scalar.bytes]);
    return bytes;
  };
  return operation;
}

bool is_integer(const PredefinedType& type) {
  return type.group == Group::c_integer || type.group == Group::other_integer;
}

/// Large terms that nearly cancel, so that another order of the sum gives other bits.
std::vector<float> cancelling_terms(std::size_t count, int lead) {
  std::vector<float> terms(lead + count);
  for (std::size_t i = 0; i < count; ++i) {
    const float large = (rank_in() + i) % 3 == 0 ? 0.0F : (rank_in() + i) % 3 == 1 ? 1e7F : -1e7F;
    terms[lead + i] = large + static_cast<float>(mix(rank_in(), i) % 100'000) / 7001.0F;
  }
  return terms;
}

TEST(Operators, EachAppliesToEveryTypeItIsDefinedFor) {
  const std::vector<Collective> collectives = reductions();
  std::uint64_t turn = 0;
  for (const PredefinedType& type : predefined_types()) {
    for (MPI_Op op : operators_for(type)) {
      const Operation operation = predefined_operation(type, op);
      for (const std::size_t count : {1, 67}) check_reduction({Collective::allreduce}, count, operation);
      ++turn;
      check_reduction({.collective = collectives[turn % collectives.size()], .in_place = turn % 7 < 3},
                      2200 / bytes_in(type.type), operation);
    }
  }
}

TEST(Operators, MinlocAndMaxlocGiveTiesToTheLowestIndexAndLeavePaddingAlone) {
  for (const PredefinedType& type : predefined_types()) {
    if (type.group != Group::pair) continue;
    for (MPI_Op op : {MPI_MINLOC, MPI_MAXLOC}) {
      const Operation operation = predefined_operation(type, op);
      for (const Collective collective : reductions()) {
        check_reduction({collective}, 3, operation);
        check_reduction({.collective = collective, .in_place = true}, 400, operation);
      }
      check_reduction({Collective::allreduce}, typical_sizes().back() / bytes_in(type.type), operation);
    }
  }
}

TEST(Operators, NarrowSumsWrapAtEveryCount) {
  for (const PredefinedType& type : predefined_types()) {
    if (!type.name.ends_with("INT8_T") && !type.name.ends_with("INT16_T")) continue;
    const Operation sum = predefined_operation(type, MPI_SUM);
    for (std::size_t count = 1; count <= 130; ++count) check_reduction({Collective::allreduce}, count, sum);
  }
}

TEST(Operators, MinAndMaxOfZeroAndAllOnesFollowTheSignOfTheType) {
  const ValueAt zero_or_all_ones = [](int rank, std::size_t index) { return (rank + index) % 2 == 0 ? 0 : -1; };
  for (const PredefinedType& type : predefined_types()) {
    if (!is_integer(type)) continue;
    for (MPI_Op op : {MPI_MIN, MPI_MAX})
      check_reduction({Collective::allreduce}, 131, with_values(type, op, zero_or_all_ones));
  }
}

TEST(Operators, OneNanWinsMinAndMaxWhereverItIs) {
  const std::size_t size = size_of();
  for (const PredefinedType& type : predefined_types()) {
    if (type.group != Group::floating) continue;
    // Over the rounds each position has its NaN on each rank once, and once on none.
    for (std::size_t round = 0; round <= size; ++round) {
      const ValueAt value_at = [=](std::size_t rank, std::size_t index) {
        return (index + round) % (size + 1) == rank ? NAN : static_cast<float>(mix(rank, index) % 9) - 4;
      };
      for (MPI_Op op : {MPI_MIN, MPI_MAX}) {
        for (const std::size_t count : {2, 75})
          check_reduction({Collective::allreduce}, count, with_values(type, op, value_at));
      }
    }
  }
}

TEST(Operators, VectorKernelsAcceptAnyOffsetAndStopAtAnUnmappedPage) {
  for (const PredefinedType& type : predefined_types()) {
    if (type.type != MPI_UINT8_T && type.type != MPI_INT16_T && type.type != MPI_FLOAT && type.type != MPI_DOUBLE)
      continue;
    const Operation sum = predefined_operation(type, MPI_SUM);
    for (int offset = 1; offset <= 15; ++offset) {
      const int offset_bytes = offset * static_cast<int>(type.value.bytes);
      for (const std::size_t count : {offset, 2100 + offset}) {
        check_reduction({.collective = Collective::allreduce, .placement = {.offset_bytes = offset_bytes}}, count, sum);
        check_reduction({.collective = Collective::allreduce, .placement = {.fenced = true}, .salt = 1}, count, sum);
      }
    }
  }
}

TEST(Operators, CancellingSumsHaveTheSameBitsOnEveryRankWhoeverComesLast) {
  for (const std::size_t bytes : typical_sizes()) {
    const int count = static_cast<int>(bytes / sizeof(float));
    std::vector<float> reference(count);
    MPI_Allreduce(cancelling_terms(count, 0).data(), reference.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(reference.data(), count, MPI_FLOAT, 0, MPI_COMM_WORLD);
    for (int late = 0; late < size_of(); ++late) {
      // The buffers move as well, and by turns the sum is in place.
      const int lead = late + rank_in();
      std::vector<float> terms = cancelling_terms(count, lead);
      std::vector<float> sums = terms;
      if (rank_in() == late) sleep_microseconds(1000);
      MPI_Allreduce(late % 2 == 0 ? &terms[lead] : MPI_IN_PLACE, &sums[lead], count, MPI_FLOAT, MPI_SUM,
                    MPI_COMM_WORLD);
      EXPECT_TRUE(std::equal(reference.begin(), reference.end(), &sums[lead]))
          << count << " floats, rank " << late << " last";
    }
  }
}

TEST(Operators, HalfSumsAccumulateInSinglePrecisionAndRoundOnceToEven) {
  const auto& types = predefined_types();
  const auto half =
      std::find_if(types.begin(), types.end(), [](const auto& type) { return type.name == "MPIX_C_FLOAT16"; });
  if (half == types.end()) GTEST_SKIP() << "the host has no half-precision type";
  // From 2048 up, half precision holds only even numbers: adding the terms one by one would lose every 1.
  const ValueAt term = [](int rank, std::size_t index) {
    return rank == 0 ? 2048 + 2 * (index % 5) : mix(rank, index) % 3;
  };
  for (const int count : {1, 7, 33, 1025, 20'001}) {
    Bytes sums = with_values(*half, MPI_SUM, term).input(rank_in(), 0, count);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, half->type, MPI_SUM, MPI_COMM_WORLD);
    const ValueAt total = [&](int, std::size_t index) {
      long double exact = 0;
      for (int rank = 0; rank < size_of(); ++rank) exact += term(rank, index);
      return exact;
    };
    report("allreduce of " + std::to_string(count) + " halves", "the result",
           difference(sums, with_values(*half, MPI_SUM, total).input(0, 0, count)));
  }
}

}  // namespace
}  // namespace tutti::mpi_test
