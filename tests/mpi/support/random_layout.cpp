#include <array>

#include "mpi/support/datatypes.hpp"

namespace tutti::mpi_test {
namespace {

constexpr int most_parts = 3;

/// Blocks that do not overlap, in no particular order.
struct Parts {
  int count = 0;
  std::array<int, most_parts> lengths{};
  std::array<int, most_parts> starts{};
  std::array<MPI_Aint, most_parts> byte_starts{};
};

/// Every layout that it returns holds its data within its bounds, which is what keeps the next level from overlapping.
class LayoutMaker {
 public:
  LayoutMaker(TypePool& pool, Random& random, MPI_Datatype base) : pool_(pool), random_(random), base_(base) {}

  MPI_Datatype make(int depth) {
    if (depth == 0) return base_;
    MPI_Datatype inner = make(depth - 1);
    const auto [name, type] = wrap(inner, depth);
    return named(name + (" " + name_of_type(inner)), enclosed(type));
  }

 private:
  std::pair<const char*, MPI_Datatype> wrap(MPI_Datatype inner, int depth) {
    const int count = random_.between(1, 3);
    const int length = random_.between(1, 2);
    const int gap = random_.between(0, 2);
    const MPI_Aint extent = extent_of(inner);
    // Open MPI takes a stride of -1 byte to mean +1, and would make a wrong oracle.
    const int sign = random_.one_in(4) && (length * extent > 1 || !mpi_is("OpenMPI")) ? -1 : 1;
    const Parts uneven = parts(0, extent);
    const Parts even = parts(length, extent);
    switch (random_.between(0, 11)) {
      case 0:
        return {"contiguous", pool_.make(MPI_Type_contiguous, count, inner)};
      case 1:
        return {"vector", pool_.make(MPI_Type_vector, count, length, sign * (length + gap), inner)};
      case 2:
        return {"hvector",
                pool_.make(MPI_Type_create_hvector, count, length, sign * (length * extent + gap * unit_), inner)};
      case 3:
        return {"indexed",
                pool_.make(MPI_Type_indexed, uneven.count, uneven.lengths.data(), uneven.starts.data(), inner)};
      case 4:
        return {"hindexed", pool_.make(MPI_Type_create_hindexed, uneven.count, uneven.lengths.data(),
                                       uneven.byte_starts.data(), inner)};
      case 5:
        return {"indexed_block",
                pool_.make(MPI_Type_create_indexed_block, even.count, length, even.starts.data(), inner)};
      case 6:
        return {"hindexed_block",
                pool_.make(MPI_Type_create_hindexed_block, even.count, length, even.byte_starts.data(), inner)};
      case 7:
        return {"struct", structure(inner, make(random_.between(0, depth - 1)), length, gap)};
      case 8:
        return {"subarray", subarray(inner)};
      case 9:
        if (host_packs_darrays()) return {"darray", darray(inner)};
        [[fallthrough]];
      case 10:
        return {"resized", pool_.make(MPI_Type_create_resized, inner, lower_bound_of(inner) - gap * unit_,
                                      extent + (gap + count) * unit_)};
      default:
        return {"dup", pool_.make(MPI_Type_dup, inner)};
    }
  }

  /// A `length` of 0 lets the lengths vary.
  Parts parts(int length, MPI_Aint extent) {
    Parts result{.count = random_.between(1, most_parts)};
    const int first = random_.between(0, result.count - 1);
    int next = random_.between(-2, 2);
    for (int i = 0; i < result.count; ++i) {
      const int part = (first + i) % result.count;
      result.lengths[part] = length > 0 ? length : random_.between(i == 0 ? 1 : 0, 2);
      result.starts[part] = next;
      result.byte_starts[part] = next * extent + i * unit_;
      next += result.lengths[part] + random_.between(0, 1);
    }
    return result;
  }

  /// Puts `first` after `second` in memory.
  MPI_Datatype structure(MPI_Datatype first, MPI_Datatype second, int length, int gap) {
    const std::array types = {first, second};
    const std::array lengths = {1, length};
    const std::array<MPI_Aint, 2> starts = {length * extent_of(second) + gap * unit_ - lower_bound_of(first),
                                            -lower_bound_of(second)};
    return pool_.make(MPI_Type_create_struct, 2, lengths.data(), starts.data(), types.data());
  }

  MPI_Datatype subarray(MPI_Datatype inner) {
    const std::array sizes = {random_.between(1, 3), random_.between(2, 4)};
    const std::array kept = {random_.between(1, sizes[0]), random_.between(1, 2)};
    const std::array starts = {random_.between(0, sizes[0] - kept[0]), random_.between(0, sizes[1] - kept[1])};
    return pool_.make(MPI_Type_create_subarray, 2, sizes.data(), kept.data(), starts.data(), order(), inner);
  }

  MPI_Datatype darray(MPI_Datatype inner) {
    const std::array sizes = {random_.between(2, 3), random_.between(3, 6)};
    const std::array<int, 2> distributions = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const std::array<int, 2> block_sizes = {MPI_DISTRIBUTE_DFLT_DARG, random_.between(1, 2)};
    const std::array grid = {2, 2};
    const int rank = random_.between(0, 3);
    return pool_.make(MPI_Type_create_darray, 4, rank, 2, sizes.data(), distributions.data(), block_sizes.data(),
                      grid.data(), order(), inner);
  }

  int order() { return random_.one_in(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN; }

  /// Data can escape the bounds, as in a struct of which only one member was resized.
  MPI_Datatype enclosed(MPI_Datatype type) {
    MPI_Aint first = 0;
    MPI_Aint length = 0;
    MPI_Type_get_true_extent(type, &first, &length);
    const MPI_Aint lower_bound = lower_bound_of(type);
    if (lower_bound <= first && first + length <= lower_bound + extent_of(type)) return type;
    return pool_.make(MPI_Type_create_resized, type, first, length);
  }

  static MPI_Aint lower_bound_of(MPI_Datatype type) {
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    return lower_bound;
  }

  TypePool& pool_;
  Random& random_;
  MPI_Datatype base_;
  MPI_Aint unit_ = extent_of(base_);
};

}  // namespace

MPI_Datatype random_layout(TypePool& pool, Random& random, MPI_Datatype base, int depth) {
  return LayoutMaker(pool, random, base).make(random.between(0, depth));
}

}  // namespace tutti::mpi_test
