#include "native/types/type_walk.hpp"

#include "base/assert.hpp"

namespace tutti::mpi {
namespace {

struct TypeEnvelope {
  Count integers = 0;
  Count addresses = 0;
  Count large_counts = 0;
  Count types = 0;
  int combiner = 0;
};

TypeEnvelope envelope_of(TypeHandle type) {
  TypeEnvelope e;
  if (native.Type_get_envelope_c != nullptr) {
    require(native.Type_get_envelope_c(type, &e.integers, &e.addresses, &e.large_counts, &e.types, &e.combiner),
            "MPI_Type_get_envelope_c");
    return e;
  }
  int integers = 0;
  int addresses = 0;
  int types = 0;
  require(native.Type_get_envelope(type, &integers, &addresses, &types, &e.combiner), "MPI_Type_get_envelope");
  return {integers, addresses, 0, types, e.combiner};
}

}  // namespace

TypeMeasures measure(TypeHandle type) {
  Count bytes = 0;
  Count lower_bound = 0;
  Count extent = 0;
  Count true_lower_bound = 0;
  Count true_extent = 0;
  require(native.Type_size_x(type, &bytes), "MPI_Type_size_x");
  require(native.Type_get_extent_x(type, &lower_bound, &extent), "MPI_Type_get_extent_x");
  require(native.Type_get_true_extent_x(type, &true_lower_bound, &true_extent), "MPI_Type_get_true_extent_x");
  return {static_cast<std::size_t>(bytes), extent, true_lower_bound, true_extent};
}

Combiner combiner_of(TypeHandle type) {
  const int number = envelope_of(type).combiner;
  const Combiner combiner = abi.combiner(number);
  if (!abi.is_standard || combiner < Combiner::f90_integer || combiner > Combiner::f90_complex) return combiner;

  // Intel MPI gives these three each other's numbers, so an example of each tells which is meant.
  TypeHandle example;
  require(native.Type_create_f90_real(1, abi.undefined, &example), "MPI_Type_create_f90_real");
  if (number == envelope_of(example).combiner) return Combiner::f90_real;
  require(native.Type_create_f90_integer(1, &example), "MPI_Type_create_f90_integer");
  return number == envelope_of(example).combiner ? Combiner::f90_integer : Combiner::f90_complex;
}

std::optional<VectorShape> vector_shape_of(TypeHandle type) {
  const TypeEnvelope e = envelope_of(type);
  const Combiner combiner = abi.combiner(e.combiner);
  if ((combiner != Combiner::vector && combiner != Combiner::contiguous) || e.large_counts > 0) return std::nullopt;
  int counts[] = {narrow<int>(e.integers), 0, 1};
  int integers[3] = {};
  Aint address = 0;
  TypeHandle old;
  require(native.original_contents != nullptr
              ? native.original_contents(type, 1, &counts[0], integers, &counts[1], &address, &counts[2], &old, nullptr)
              : native.Type_get_contents(type, counts[0], 0, 1, integers, &address, &old),
          "MPI_Type_get_contents");
  const Combiner old_combiner = abi.combiner(envelope_of(old).combiner);
  if (!is_predefined(old_combiner) && native.original_contents == nullptr) native.Type_free(&old);
  if (old_combiner != Combiner::named) return std::nullopt;
  return combiner == Combiner::vector ? VectorShape{integers[0], integers[1], integers[2], old}
                                      : VectorShape{1, integers[0], 0, old};
}

TypeConstructor::Copies::~Copies() {
  for (TypeHandle& type : all) {
    if (!is_predefined(abi.combiner(envelope_of(type).combiner))) native.Type_free(&type);
  }
}

TypeConstructor::TypeConstructor(TypeHandle type, Copies& copies) {
  const TypeEnvelope e = envelope_of(type);
  combiner = abi.combiner(e.combiner);
  if (is_predefined(combiner)) return;
  // One spare entry each, as an MPI may refuse a null array.
  HandleArray<TypeHandle> parts(e.types);
  std::vector<int> integers(e.integers + 1);
  std::vector<Aint> addresses(e.addresses + 1);
  std::vector<Count> large(e.large_counts + 1);
  if (native.original_contents != nullptr) {
    int counts[] = {narrow<int>(e.integers), narrow<int>(e.addresses), narrow<int>(e.types)};
    require(native.original_contents(type, 1, &counts[0], integers.data(), &counts[1], addresses.data(), &counts[2],
                                     parts.view(), nullptr),
            "ompi_datatype_get_args");
  } else {
    require(native.Type_get_contents_c != nullptr
                ? native.Type_get_contents_c(type, e.integers, e.addresses, e.large_counts, e.types, integers.data(),
                                             addresses.data(), large.data(), parts.view())
                : native.Type_get_contents(type, e.integers, e.addresses, e.types, integers.data(), addresses.data(),
                                           parts.view()),
            "MPI_Type_get_contents");
  }
  for (Count i = 0; i < e.types; ++i) types.push_back(parts.view()[i]);
  if (native.original_contents == nullptr) copies.all.insert(copies.all.end(), types.begin(), types.end());
  // A large-count constructor moves its sizes out of the integers, and they go back where they stood.
  const Count before_large = combiner == Combiner::subarray ? 1 : combiner == Combiner::darray ? 3 : 0;
  numbers_.reserve(e.integers + e.large_counts + e.addresses);
  numbers_.assign(integers.begin(), integers.end() - 1);
  numbers_.insert(numbers_.begin() + before_large, large.begin(), large.end() - 1);
  numbers_.insert(numbers_.end(), addresses.begin(), addresses.end() - 1);
}

Numbers TypeConstructor::next(std::size_t count) {
  if (read_ + count > numbers_.size()) throw Error("the MPI describes a datatype with too few arguments");
  read_ += count;
  return Numbers(numbers_).subspan(read_ - count, count);
}

}  // namespace tutti::mpi
