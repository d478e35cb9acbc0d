#include "mpi/support/datatypes.hpp"

#include <array>

namespace tutti::mpi_test {
namespace {

/// An array argument, which lives to the end of the statement.
template <class T>
const T* list(std::initializer_list<T> values) {
  return values.begin();
}

MPI_Datatype subarray(TypePool& pool, int order, MPI_Datatype element) {
  return pool.make(MPI_Type_create_subarray, 3, list({4, 3, 5}), list({2, 2, 3}), list({1, 0, 2}), order, element);
}

/// The share of `rank` in a 7 x 10 array on a 2 x 3 grid, which divides neither side evenly.
MPI_Datatype darray(TypePool& pool, int rank, const int* distributions, const int* block_sizes, int order) {
  return pool.make(MPI_Type_create_darray, 6, rank, 2, list({7, 10}), distributions, block_sizes, list({2, 3}), order,
                   MPI_INT);
}

std::vector<MPI_Datatype> large_count_layouts([[maybe_unused]] TypePool& pool) {
#if MPI_VERSION >= 4
  const auto counts = list<MPI_Count>;
  MPI_Datatype vector = named("vector_c", pool.make(MPI_Type_vector_c, 3, 2, 5, MPI_INT));
  return {
      vector,
      named("contiguous_c", pool.make(MPI_Type_contiguous_c, 3, MPI_INT)),
      named("hvector_c", pool.make(MPI_Type_create_hvector_c, 3, 2, 20, MPI_INT)),
      named("indexed_c", pool.make(MPI_Type_indexed_c, 2, counts({2, 1}), counts({4, 1}), MPI_INT)),
      named("hindexed_c", pool.make(MPI_Type_create_hindexed_c, 2, counts({1, 3}), counts({24, 4}), MPI_INT)),
      named("indexed_block_c", pool.make(MPI_Type_create_indexed_block_c, 2, 2, counts({5, 0}), MPI_INT)),
      named("hindexed_block_c", pool.make(MPI_Type_create_hindexed_block_c, 2, 2, counts({0, 12}), MPI_INT)),
      named("struct_c",
            pool.make(MPI_Type_create_struct_c, 2, counts({2, 1}), counts({0, 16}), list({MPI_INT, vector}))),
      named("subarray_c", pool.make(MPI_Type_create_subarray_c, 2, counts({4, 5}), counts({2, 3}), counts({1, 2}),
                                    MPI_ORDER_FORTRAN, MPI_INT)),
      named("darray_c", pool.make(MPI_Type_create_darray_c, 4, 3, 2, counts({5, 7}),
                                  list<int>({MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK}),
                                  list<int>({2, MPI_DISTRIBUTE_DFLT_DARG}), list({2, 2}), MPI_ORDER_C, MPI_INT)),
      named("resized_c", pool.make(MPI_Type_create_resized_c, vector, -8, 64)),
      named("vector of vector_c", pool.make(MPI_Type_vector, 2, 1, 2, vector)),
  };
#else
  return {};
#endif
}

}  // namespace

std::size_t bytes_in(MPI_Datatype type) {
  MPI_Count bytes = 0;
  MPI_Type_size_x(type, &bytes);
  return bytes;
}

MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  return extent;
}

std::string name_of_type(MPI_Datatype type) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  MPI_Type_get_name(type, name.data(), &length);
  return length > 0 ? name.data() : "a derived type";
}

MPI_Datatype named(const std::string& name, MPI_Datatype type) {
  MPI_Type_set_name(type, name.substr(0, MPI_MAX_OBJECT_NAME - 1).c_str());
  return type;
}

TypePool::~TypePool() {
  for (MPI_Datatype& type : types_) MPI_Type_free(&type);
}

MPI_Datatype TypePool::keep(MPI_Datatype type) {
  MPI_Type_commit(&type);
  types_.push_back(type);
  return type;
}

MPI_Datatype unreadable_type(TypePool& pool) {
  const MPI_Datatype wide = pool.make(MPI_Type_create_resized, MPI_INT, 0, MPI_Aint{1} << 29);
  const int size = 4;
  const int distribution = MPI_DISTRIBUTE_NONE;
  const int block = MPI_DISTRIBUTE_DFLT_DARG;
  const int processes = 2;
  return pool.make(MPI_Type_create_darray, processes, 0, 1, &size, &distribution, &block, &processes, MPI_ORDER_C,
                   wide);
}

bool host_packs_darrays() { return !host_version().starts_with("Intel"); }

MPI_Datatype spaced_int(TypePool& pool) {
  return named("spaced int", pool.make(MPI_Type_create_resized, MPI_INT, 0, 2 * sizeof(int)));
}

std::vector<MPI_Datatype> layouts_of_ints(TypePool& pool) {
  const auto bytes = list<MPI_Aint>;
  constexpr int block = MPI_DISTRIBUTE_BLOCK;
  constexpr int cyclic = MPI_DISTRIBUTE_CYCLIC;
  constexpr int automatic = MPI_DISTRIBUTE_DFLT_DARG;
  MPI_Datatype vector = named("vector", pool.make(MPI_Type_vector, 3, 2, 4, MPI_INT));
  MPI_Datatype indexed =
      named("indexed", pool.make(MPI_Type_indexed, 4, list({2, 0, 1, 3}), list({7, 20, 5, 0}), MPI_INT));
  MPI_Datatype empty = pool.make(MPI_Type_contiguous, 0, MPI_INT);
  std::vector<MPI_Datatype> layouts = {
      vector,
      indexed,
      spaced_int(pool),
      named("contiguous", pool.make(MPI_Type_contiguous, 5, MPI_INT)),
      named("vector with no gaps", pool.make(MPI_Type_vector, 3, 2, 2, MPI_INT)),
      named("vector with a negative stride", pool.make(MPI_Type_vector, 3, 2, -3, MPI_INT)),
      named("vector of long blocks", pool.make(MPI_Type_vector, 3, 301, 310, MPI_INT)),
      named("hvector", pool.make(MPI_Type_create_hvector, 4, 1, 12, MPI_INT)),
      named("hindexed", pool.make(MPI_Type_create_hindexed, 3, list({1, 2, 1}), bytes({-12, 16, 4}), MPI_INT)),
      named("contiguous but displaced", pool.make(MPI_Type_create_hindexed, 1, list({3}), bytes({40}), MPI_INT)),
      named("indexed_block", pool.make(MPI_Type_create_indexed_block, 3, 2, list({1, 8, 4}), MPI_INT)),
      named("permutation with no gaps", pool.make(MPI_Type_create_indexed_block, 4, 1, list({0, 2, 1, 3}), MPI_INT)),
      named("hindexed_block", pool.make(MPI_Type_create_hindexed_block, 2, 3, bytes({32, 8}), MPI_INT)),
      named("struct", pool.make(MPI_Type_create_struct, 4, list({1, 2, 3, 1}), bytes({100, 0, 8, 120}),
                                list({MPI_INT, vector, empty, MPI_2INT}))),
      named("subarray in C order", subarray(pool, MPI_ORDER_C, MPI_INT)),
      named("subarray in Fortran order", subarray(pool, MPI_ORDER_FORTRAN, MPI_INT)),
      named("subarray of vectors", subarray(pool, MPI_ORDER_C, vector)),
      named("darray in blocks", darray(pool, 5, list({block, block}), list({automatic, 4}), MPI_ORDER_C)),
      named("cyclic darray", darray(pool, 4, list({cyclic, cyclic}), list({2, automatic}), MPI_ORDER_C)),
      named("darray in Fortran order", darray(pool, 3, list({block, cyclic}), list({automatic, 3}), MPI_ORDER_FORTRAN)),
      named("darray with a whole dimension",
            pool.make(MPI_Type_create_darray, 3, 1, 2, list({3, 8}), list<int>({MPI_DISTRIBUTE_NONE, cyclic}),
                      list({automatic, 2}), list({1, 3}), MPI_ORDER_C, MPI_INT)),
      named("negative lower bound", pool.make(MPI_Type_create_resized, vector, -16, 72)),
      named("negative extent", pool.make(MPI_Type_create_resized, MPI_INT, 0, -8)),
      named("interleaving elements",
            pool.make(MPI_Type_create_resized, pool.make(MPI_Type_vector, 2, 1, 3, MPI_INT), 0, 8)),
      named("dup of int", pool.make(MPI_Type_dup, MPI_INT)),
      named("dup of vector", pool.make(MPI_Type_dup, vector)),
      named("contiguous of spaced ints", pool.make(MPI_Type_contiguous, 3, spaced_int(pool))),
      named("hvector of vector of indexed",
            pool.make(MPI_Type_create_hvector, 2, 1, 400, pool.make(MPI_Type_vector, 2, 2, 3, indexed))),
  };
  for (MPI_Datatype layout : large_count_layouts(pool)) layouts.push_back(layout);
  std::erase_if(layouts, [](MPI_Datatype layout) {
    return !host_packs_darrays() && name_of_type(layout).find("darray") != std::string::npos;
  });
  return layouts;
}

}  // namespace tutti::mpi_test
