#include "native/types/predefined.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <vector>

#include "base/arithmetic.hpp"

namespace tutti::mpi {
namespace {

using O = Operator;

/// Whether the MPI's logical reductions on this type give -1 for true, as the compilers of Intel and NVIDIA want it.
bool has_negative_true(TypeHandle type, std::size_t bytes) {
  const std::uint64_t one = 1;
  std::uint64_t result = 1;
  return type != abi.c_bool_type && type != abi.cxx_bool_type && bytes <= sizeof result &&
         native.Reduce_local(&one, &result, 1, type, abi.op(Operator::lor)) == success && result != 1;
}

template <class Logical, class Combine>
void reduce_to_negative_true(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
  for (std::size_t at = 0; at < elements * sizeof(Logical); at += sizeof(Logical)) {
    const auto is_true = [&](std::size_t input) {
      Logical value = 0;
      std::memcpy(&value, shifted(inputs[input], at), sizeof value);
      return value != 0;
    };
    bool total = is_true(0);
    for (std::size_t input = 1; input < input_count; ++input) total = Combine()(total, is_true(input));
    std::memset(shifted(out, at), total ? -1 : 0, sizeof(Logical));
  }
}

template <class Logical>
void use_negative_true(Kernels& kernels, std::size_t bytes) {
  if (bytes != sizeof(Logical)) return;
  kernels[static_cast<std::size_t>(O::land)] = reduce_to_negative_true<Logical, std::logical_and<>>;
  kernels[static_cast<std::size_t>(O::lor)] = reduce_to_negative_true<Logical, std::logical_or<>>;
  kernels[static_cast<std::size_t>(O::lxor)] = reduce_to_negative_true<Logical, std::not_equal_to<>>;
}

/// MPIs saturate narrow integers. Under MIN and MAX they lose a NaN or a zero's sign, and get the signedness of some
/// types wrong, as Open MPI does that of MPI_OFFSET.
std::array<std::uint16_t, 2> exact_operators_of(Element element) {
  const auto bits = [](auto... op) { return static_cast<std::uint16_t>((... | (1 << static_cast<int>(op)))); };
  if (element == Element::f32 || element == Element::f64) return {0, bits(O::sum)};
  std::uint16_t all = 0;
  if (element == Element::u32 || element == Element::u64 || element == Element::i64)
    all = bits(O::sum, O::band, O::bor, O::bxor);
  if (element == Element::i32) all = bits(O::sum, O::band, O::bor, O::bxor, O::min, O::max);
  return {all, all};
}

}  // namespace

Arithmetic arithmetic_of(TypeHandle type, Combiner combiner, std::size_t bytes, Simd simd) {
  Arithmetic found;
  for (const TypeGroup& group : abi.type_groups) {
    const bool belongs =
        combiner == Combiner::named ? std::ranges::count(group.types, type) > 0 : combiner == group.combiner;
    for (const Element element : group.elements) {
      if (!belongs || element_bytes(element) != bytes) continue;
      found.element = element;
      if (combiner == Combiner::named) found.exact_operators = exact_operators_of(element);
      for (const Operator op : group.operators)
        found.kernels[static_cast<std::size_t>(op)] = find_reduce_kernel(op, element, simd);
      found.has_negative_true = group.operators.front() == O::land && has_negative_true(type, bytes);
    }
  }
  if (found.has_negative_true) {
    use_negative_true<std::int8_t>(found.kernels, bytes);
    use_negative_true<std::int16_t>(found.kernels, bytes);
    use_negative_true<std::int32_t>(found.kernels, bytes);
    use_negative_true<std::int64_t>(found.kernels, bytes);
  }
  return found;
}

}  // namespace tutti::mpi
