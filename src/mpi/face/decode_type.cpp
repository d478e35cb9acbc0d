#include "mpi/face/decode_type.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/error.hpp"

namespace tutti::mpi {
namespace {

using Number = std::int64_t;
using Numbers = std::span<const Number>;

// MPI 4.1's pairs from MPI_Type_get_value_index. A face built for an older MPICH meets them in later ones.
#ifdef TUTTI_STANDARD_ABI
constexpr int value_index_combiner = MPI_COMBINER_VALUE_INDEX;
#else
constexpr int value_index_combiner = is_open_mpi ? -1 : 20;
#endif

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

/// The arguments of the constructor that made a type, read in the order of its C prototype.
class Arguments {
 public:
  Arguments(MPI_Datatype type, const Recipe& e) : types_(e.types) {
    // One spare entry each, as a host may refuse a null array.
    std::vector<int> integers(e.integers + 1);
    std::vector<MPI_Aint> addresses(e.addresses + 1);
    std::vector<MPI_Count> large(e.large_counts + 1);
    require(host.Type_get_contents_c != nullptr
                ? host.Type_get_contents_c(type, e.integers, e.addresses, e.large_counts, e.types, integers.data(),
                                           addresses.data(), large.data(), types_.data())
                : host.Type_get_contents(type, e.integers, e.addresses, e.types, integers.data(), addresses.data(),
                                         types_.data()),
            "MPI_Type_get_contents");
    // A large-count constructor moves its sizes out of the integers, and they go back where they stood.
    const MPI_Count before_large = e.combiner == MPI_COMBINER_SUBARRAY ? 1 : e.combiner == MPI_COMBINER_DARRAY ? 3 : 0;
    numbers_.assign(integers.begin(), integers.end() - 1);
    numbers_.insert(numbers_.begin() + before_large, large.begin(), large.end() - 1);
    numbers_.insert(numbers_.end(), addresses.begin(), addresses.end() - 1);
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  ~Arguments() {  // NOLINT(bugprone-exception-escape): the host has just handed out these types
    for (MPI_Datatype& type : types_) {
      if (!is_predefined(combiner_of(type))) host.Type_free(&type);
    }
  }

  Number next() { return next(1).front(); }
  Numbers next(std::size_t count) {
    if (read_ + count > numbers_.size()) throw Error("the host describes a datatype with too few arguments");
    read_ += count;
    return Numbers(numbers_).subspan(read_ - count, count);
  }
  MPI_Datatype type(std::size_t index) const { return types_.at(index); }

 private:
  std::vector<MPI_Datatype> types_;
  std::vector<Number> numbers_;
  std::size_t read_ = 0;
};

/// A layout, and how far apart successive ones lie in an array.
struct Spaced {
  Layout layout;
  Number extent = 0;

  Layout block(Number count, Number first = 0) const { return layout.repeated(count, extent).moved(first * extent); }
};

Spaced decode_spaced(MPI_Datatype type) { return {decode_type(type), measure(type).extent}; }

/// The only predefined types with a gap are the pairs, whose index is their last four bytes.
Layout predefined_layout(const TypeMeasures& measures) {
  const Layout index = Layout::run(sizeof(int));
  if (measures.true_extent == static_cast<Number>(measures.bytes)) return Layout::run(measures.bytes);
  return Layout::sequence(
      {Layout::run(measures.bytes - index.bytes()), index.moved(measures.true_extent - index.bytes())});
}

Layout decode_vector(Arguments& arguments, bool stride_in_bytes) {
  const Spaced old = decode_spaced(arguments.type(0));
  const Number count = arguments.next();
  const Number length = arguments.next();
  const Number stride = arguments.next();
  return old.block(length).repeated(count, stride_in_bytes ? stride : stride * old.extent);
}

/// The indexed and struct constructors.
Layout decode_list(Arguments& arguments, int combiner) {
  const bool one_length = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool in_extents = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
  const std::size_t count = arguments.next();
  const Numbers lengths = arguments.next(one_length ? 1 : count);
  const Numbers displacements = arguments.next(count);

  std::vector<Layout> parts(count);
  Spaced old;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || (combiner == MPI_COMBINER_STRUCT && arguments.type(i) != arguments.type(i - 1))) {
      old = decode_spaced(arguments.type(i));
    }
    parts[i] = old.block(lengths[one_length ? 0 : i]).moved(displacements[i] * (in_extents ? old.extent : 1));
  }
  return Layout::sequence(parts);
}

/// Builds an array's layout from its fastest dimension outwards. `select(d, row)` picks from dimension d.
template <class Select>
Layout decode_array(MPI_Datatype element, Numbers sizes, Number order, Select select) {
  Spaced row = decode_spaced(element);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t d = order == MPI_ORDER_FORTRAN ? i : sizes.size() - 1 - i;
    row = {select(d, row), row.extent * sizes[d]};
  }
  return row.layout;
}

Layout decode_subarray(Arguments& arguments) {
  const std::size_t dimensions = arguments.next();
  const Numbers sizes = arguments.next(dimensions);
  const Numbers lengths = arguments.next(dimensions);
  const Numbers starts = arguments.next(dimensions);
  return decode_array(arguments.type(0), sizes, arguments.next(),
                      [&](std::size_t d, const Spaced& row) { return row.block(lengths[d], starts[d]); });
}

Layout decode_darray(Arguments& arguments) {
  arguments.next();  // the number of processes, which the grid implies
  Number rank = arguments.next();
  const std::size_t dimensions = arguments.next();
  const Numbers sizes = arguments.next(dimensions);
  const Numbers distributions = arguments.next(dimensions);
  const Numbers block_arguments = arguments.next(dimensions);
  const Numbers grid = arguments.next(dimensions);

  std::vector<Number> place(dimensions);  // the process grid is row-major in both orders
  for (std::size_t d = dimensions; d-- > 0; rank /= grid[d]) place[d] = rank % grid[d];

  // Every distribution is a cyclic one with a suitable block.
  return decode_array(arguments.type(0), sizes, arguments.next(), [&](std::size_t d, const Spaced& row) {
    if (distributions[d] == MPI_DISTRIBUTE_NONE) {
      if (grid[d] > 1) throw Error("an undistributed dimension of an array has several processes");
      return row.block(sizes[d]);
    }
    Number block = block_arguments[d];
    if (block == MPI_DISTRIBUTE_DFLT_DARG) {
      block = distributions[d] == MPI_DISTRIBUTE_BLOCK ? (sizes[d] + grid[d] - 1) / grid[d] : 1;
    }
    const Number first = place[d] * block;
    const Number cycle = grid[d] * block;
    const Number whole = sizes[d] < first + block ? 0 : (sizes[d] - first - block) / cycle + 1;
    const Number tail = first + whole * cycle;
    return Layout::sequence({row.block(block, first).repeated(whole, cycle * row.extent),
                             row.block(std::max<Number>(sizes[d] - tail, 0), tail)});
  });
}

Layout decode_derived(Arguments& arguments, int combiner) {
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return decode_type(arguments.type(0));
    case MPI_COMBINER_CONTIGUOUS:
      return decode_spaced(arguments.type(0)).block(arguments.next());
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
      return decode_vector(arguments, combiner == MPI_COMBINER_HVECTOR);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
      return decode_list(arguments, combiner);
    case MPI_COMBINER_SUBARRAY:
      return decode_subarray(arguments);
    case MPI_COMBINER_DARRAY:
      return decode_darray(arguments);
    default:
      throw Error("a datatype was made by a constructor that Tutti does not know");
  }
}

/// Bounds the recursion of decoding, and so that of every later use of the layout.
class Nesting {
 public:
  Nesting() {
    if (depth == deepest) throw Error("a datatype is nested too deeply");
    ++depth;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth; }

 private:
  static constexpr int deepest = 100;
  static inline thread_local int depth = 0;
};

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

Layout decode_type(MPI_Datatype type) {
  const TypeMeasures measures = measure(type);
  if (measures.bytes == 0) return {};
  const Recipe recipe = recipe_of(type);
  if (recipe.combiner == value_index_combiner) throw Error("the host alone knows where a pair's index is");
  if (is_predefined(recipe.combiner)) return predefined_layout(measures);
  const Nesting nesting;
  Arguments arguments(type, recipe);
  Layout layout = decode_derived(arguments, recipe.combiner);
  if (layout.bytes() != measures.bytes) throw Error("Tutti and the host disagree on the size of a datatype");
  return layout;
}

check::Signature signature_of(MPI_Datatype type) try {
  const Recipe recipe = recipe_of(type);
  if (is_predefined(recipe.combiner)) {
    char name[MPI_MAX_OBJECT_NAME] = {};
    int length = 0;
    host.Type_get_name(type, name, &length);
    return check::predefined_signature(name, measure(type).bytes);
  }
  const Nesting nesting;
  Arguments arguments(type, recipe);
  if (recipe.combiner != MPI_COMBINER_STRUCT) return signature_of(arguments.type(0));
  check::Concatenation whole;
  check::Signature part;
  const Numbers lengths = arguments.next(arguments.next());
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (i == 0 || arguments.type(i) != arguments.type(i - 1)) part = signature_of(arguments.type(i));
    whole.add(part, lengths[i] * measure(arguments.type(i)).bytes);
  }
  return whole.result();
} catch (const Error&) {
  return {};
}

}  // namespace tutti::mpi
