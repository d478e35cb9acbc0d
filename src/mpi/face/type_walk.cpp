#include "mpi/face/type_walk.hpp"

#include "base/error.hpp"

namespace tutti::mpi {
namespace {

struct Recipe {
  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count large_counts = 0;
  MPI_Count types = 0;
  int combiner = 0;
};

Recipe recipe_of(MPI_Datatype type) {
  Recipe e;
  if (host.Type_get_envelope_c != nullptr) {
    require(host.Type_get_envelope_c(type, &e.integers, &e.addresses, &e.large_counts, &e.types, &e.combiner),
            "MPI_Type_get_envelope_c");
    return e;
  }
  int integers = 0;
  int addresses = 0;
  int types = 0;
  require(host.Type_get_envelope(type, &integers, &addresses, &types, &e.combiner), "MPI_Type_get_envelope");
  return {integers, addresses, 0, types, e.combiner};
}

}  // namespace

TypeMeasures measure(MPI_Datatype type) {
  MPI_Count bytes = 0;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  MPI_Count true_lower_bound = 0;
  MPI_Count true_extent = 0;
  require(host.Type_size_x(type, &bytes), "MPI_Type_size_x");
  require(host.Type_get_extent_x(type, &lower_bound, &extent), "MPI_Type_get_extent_x");
  require(host.Type_get_true_extent_x(type, &true_lower_bound, &true_extent), "MPI_Type_get_true_extent_x");
  return {static_cast<std::size_t>(bytes), extent, true_lower_bound, true_extent};
}

int combiner_of(MPI_Datatype type) {
  const int combiner = recipe_of(type).combiner;
#ifdef TUTTI_STANDARD_ABI
  // Intel MPI gives these three each other's numbers, so an example of each tells which is meant.
  if (combiner >= MPI_COMBINER_F90_REAL && combiner <= MPI_COMBINER_F90_INTEGER) {
    MPI_Datatype example{};
    require(host.Type_create_f90_real(1, MPI_UNDEFINED, &example), "MPI_Type_create_f90_real");
    if (combiner == recipe_of(example).combiner) return MPI_COMBINER_F90_REAL;
    require(host.Type_create_f90_integer(1, &example), "MPI_Type_create_f90_integer");
    return combiner == recipe_of(example).combiner ? MPI_COMBINER_F90_INTEGER : MPI_COMBINER_F90_COMPLEX;
  }
#endif
  return combiner;
}

bool is_predefined(int combiner) {
  return combiner == value_index_combiner || combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
         combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

TypeConstructor::Handles::~Handles() {
  for (MPI_Datatype& type : all) {
    if (!is_predefined(recipe_of(type).combiner)) host.Type_free(&type);
  }
}

TypeConstructor::TypeConstructor(MPI_Datatype type, Handles& handles) {
  const Recipe e = recipe_of(type);
  combiner = e.combiner;
  if (is_predefined(combiner)) return;
  // One spare entry each, as a host may refuse a null array.
  types.resize(e.types + 1);
  std::vector<int> integers(e.integers + 1);
  std::vector<MPI_Aint> addresses(e.addresses + 1);
  std::vector<MPI_Count> large(e.large_counts + 1);
  if (host.original_contents != nullptr) {
    int counts[] = {static_cast<int>(e.integers), static_cast<int>(e.addresses), static_cast<int>(e.types)};
    require(host.original_contents(type, 1, &counts[0], integers.data(), &counts[1], addresses.data(), &counts[2],
                                   types.data(), nullptr),
            "ompi_datatype_get_args");
  } else {
    require(host.Type_get_contents_c != nullptr
                ? host.Type_get_contents_c(type, e.integers, e.addresses, e.large_counts, e.types, integers.data(),
                                           addresses.data(), large.data(), types.data())
                : host.Type_get_contents(type, e.integers, e.addresses, e.types, integers.data(), addresses.data(),
                                         types.data()),
            "MPI_Type_get_contents");
    handles.all.insert(handles.all.end(), types.begin(), types.end() - 1);
  }
  types.pop_back();
  // A large-count constructor moves its sizes out of the integers, and they go back where they stood.
  const MPI_Count before_large = combiner == MPI_COMBINER_SUBARRAY ? 1 : combiner == MPI_COMBINER_DARRAY ? 3 : 0;
  numbers_.reserve(e.integers + e.large_counts + e.addresses);
  numbers_.assign(integers.begin(), integers.end() - 1);
  numbers_.insert(numbers_.begin() + before_large, large.begin(), large.end() - 1);
  numbers_.insert(numbers_.end(), addresses.begin(), addresses.end() - 1);
}

Numbers TypeConstructor::next(std::size_t count) {
  if (read_ + count > numbers_.size()) throw Error("the host describes a datatype with too few arguments");
  read_ += count;
  return Numbers(numbers_).subspan(read_ - count, count);
}

}  // namespace tutti::mpi
