#include "native/types/decode_type.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "native/types/probe_type.hpp"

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
Layout decode_list(Arguments& arguments, Combiner combiner) {
  const bool one_length = combiner == Combiner::indexed_block || combiner == Combiner::hindexed_block;
  const bool in_extents = combiner == Combiner::indexed || combiner == Combiner::indexed_block;
  const std::size_t count = arguments.next();
  const Numbers lengths = arguments.next(one_length ? 1 : count);
  const Numbers displacements = arguments.next(count);

  Layout::Builder sequence;
  for (std::size_t i = 0; i < count; ++i) {
    const Spaced& old = arguments.type(combiner == Combiner::structure ? i : 0);
    sequence.append(old.block(lengths[one_length ? 0 : i]).moved(displacements[i] * (in_extents ? old.extent : 1)));
  }
  return sequence.finish();
}

/// Builds an array's layout from its fastest dimension outwards. `select(d, row)` picks from dimension d.
template <class Select>
Layout decode_array(const Spaced& element, Numbers sizes, Number order, Select select) {
  Spaced row = element;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t d = order == abi.order_fortran ? i : sizes.size() - 1 - i;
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
    if (distributions[d] == abi.distribute_none) {
      if (grid[d] > 1) throw Error("an undistributed dimension of an array has several processes");
      return row.block(sizes[d]);
    }
    Number block = block_arguments[d];
    if (block == abi.distribute_dflt_darg) {
      block = distributions[d] == abi.distribute_block ? (sizes[d] + grid[d] - 1) / grid[d] : 1;
    }
    const Number first = place[d] * block;
    const Number cycle = grid[d] * block;
    const Number whole = sizes[d] < first + block ? 0 : (sizes[d] - first - block) / cycle + 1;
    const Number tail = first + whole * cycle;
    return Layout::sequence({row.block(block, first).repeated(whole, cycle * row.extent),
                             row.block(std::max<Number>(sizes[d] - tail, 0), tail)});
  });
}

Layout decode_derived(Arguments& arguments, Combiner combiner) {
  switch (combiner) {
    case Combiner::dup:
    case Combiner::resized:
      return arguments.type(0).layout;
    case Combiner::contiguous:
      return arguments.type(0).block(arguments.next());
    case Combiner::vector:
    case Combiner::hvector:
      return decode_vector(arguments, combiner == Combiner::hvector);
    case Combiner::indexed:
    case Combiner::hindexed:
    case Combiner::indexed_block:
    case Combiner::hindexed_block:
    case Combiner::structure:
      return decode_list(arguments, combiner);
    case Combiner::subarray:
      return decode_subarray(arguments);
    case Combiner::darray:
      return decode_darray(arguments);
    default:
      throw Error("a datatype was made by a constructor that Tutti does not know");
  }
}

}  // namespace

Layout decode_type(TypeHandle whole, const PrivateComm& comm) {
  const auto decode = [&](TypeHandle type, Combiner combiner, Arguments& arguments) -> Spaced {
    const TypeMeasures measures = measure(type);
    if (measures.bytes == 0) return {{}, measures.extent};
    std::optional<Layout> layout;
    try {
      // The MPI alone knows where the index of such a pair is.
      if (combiner != Combiner::value_index)
        layout = is_predefined(combiner) ? predefined_layout(measures) : decode_derived(arguments, combiner);
    } catch (const Error&) {
      // Only this rank may have such a type, so the call cannot go to the MPI.
    }
    return {layout && layout->bytes() == measures.bytes ? *layout : probe_type(type, measures, comm), measures.extent};
  };
  return TypeWalk<Spaced>().value_of(whole, decode).layout;
}

check::Signature signature_of(TypeHandle whole) try {
  struct Sized {
    check::Signature signature;
    std::size_t bytes;
  };
  const auto sign = [](TypeHandle type, Combiner combiner, TypeWalk<Sized>::Arguments& arguments) -> Sized {
    const std::size_t bytes = measure(type).bytes;
    if (is_predefined(combiner)) {
      char name[most_text_bytes] = {};
      int length = 0;
      native.Type_get_name(type, name, &length);
      return {check::predefined_signature(name, bytes), bytes};
    }
    if (combiner != Combiner::structure) return {arguments.type(0).signature, bytes};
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
