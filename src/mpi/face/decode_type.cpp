#include "mpi/face/decode_type.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "mpi/face/probe_type.hpp"

namespace tutti::mpi {
namespace {

/// A layout, and how far apart successive ones lie in an array.
struct Spaced {
  Layout layout;
  Number extent = 0;

  Layout block(Number count, Number first = 0) const { return layout.repeated(count, extent).moved(first * extent); }
};

using Arguments = TypeWalk<Spaced>::Arguments;

/// The only predefined types with a gap are the pairs, whose index is their last four bytes.
Layout predefined_layout(const TypeMeasures& measures) {
  const Layout index = Layout::run(sizeof(int));
  if (measures.true_extent == static_cast<Number>(measures.bytes)) return Layout::run(measures.bytes);
  return Layout::sequence(
      {Layout::run(measures.bytes - index.bytes()), index.moved(measures.true_extent - index.bytes())});
}

Layout decode_vector(Arguments& arguments, bool stride_in_bytes) {
  const Spaced& old = arguments.type(0);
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

  Layout::Builder sequence;
  for (std::size_t i = 0; i < count; ++i) {
    const Spaced& old = arguments.type(combiner == MPI_COMBINER_STRUCT ? i : 0);
    sequence.append(old.block(lengths[one_length ? 0 : i]).moved(displacements[i] * (in_extents ? old.extent : 1)));
  }
  return sequence.finish();
}

/// Builds an array's layout from its fastest dimension outwards. `select(d, row)` picks from dimension d.
template <class Select>
Layout decode_array(const Spaced& element, Numbers sizes, Number order, Select select) {
  Spaced row = element;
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
      return arguments.type(0).layout;
    case MPI_COMBINER_CONTIGUOUS:
      return arguments.type(0).block(arguments.next());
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

}  // namespace

Layout decode_type(MPI_Datatype whole, const PrivateComm& comm) {
  const auto decode = [&](MPI_Datatype type, int combiner, Arguments& arguments) -> Spaced {
    const TypeMeasures measures = measure(type);
    if (measures.bytes == 0) return {{}, measures.extent};
    std::optional<Layout> layout;
    try {
      // The host alone knows where the index of such a pair is.
      if (combiner != value_index_combiner)
        layout = is_predefined(combiner) ? predefined_layout(measures) : decode_derived(arguments, combiner);
    } catch (const Error&) {
      // Only this rank may have such a type, so the call cannot go to the host.
    }
    return {layout && layout->bytes() == measures.bytes ? *layout : probe_type(type, measures, comm), measures.extent};
  };
  return TypeWalk<Spaced>().value_of(whole, decode).layout;
}

check::Signature signature_of(MPI_Datatype whole) try {
  struct Sized {
    check::Signature signature;
    std::size_t bytes;
  };
  const auto sign = [](MPI_Datatype type, int combiner, TypeWalk<Sized>::Arguments& arguments) -> Sized {
    const std::size_t bytes = measure(type).bytes;
    if (is_predefined(combiner)) {
      char name[MPI_MAX_OBJECT_NAME] = {};
      int length = 0;
      host.Type_get_name(type, name, &length);
      return {check::predefined_signature(name, bytes), bytes};
    }
    if (combiner != MPI_COMBINER_STRUCT) return {arguments.type(0).signature, bytes};
    check::Concatenation all;
    const Numbers lengths = arguments.next(arguments.next());
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const Sized& part = arguments.type(i);
      all.add(part.signature, lengths[i] * part.bytes);
    }
    return {all.result(), bytes};
  };
  return TypeWalk<Sized>().value_of(whole, sign).signature;
} catch (const Error&) {
  return {};
}

}  // namespace tutti::mpi
