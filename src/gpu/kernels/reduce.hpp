#pragma once

#include "gpu/kernels/place.hpp"
#include "kernels/reduce_operators.hpp"

// The reduction kernel. It loads all operands of an element, reduces them in registers with the same operators and
// formats as the CPU's kernels, and stores the result to every target. So it gives the same bits as the CPU.

namespace tutti::gpu {

inline constexpr int most_ranks = 16;

/// Whether the kernel has this element, with every operator that MPI defines on it.
constexpr bool can_reduce(Element element) { return element <= Element::f64 && element != Element::i128; }

/// A carry is a partial result that another rank reduces further. It keeps 16-bit floats in fp32, so that they are
/// rounded only once.
constexpr unsigned carry_scale(Element element) { return element == Element::f16 || element == Element::bf16 ? 2 : 1; }

/// Reduces a carry, if there is one, and then the sources in their order. A target may be a source.
struct Reduce {
  Address carry_in = 0;
  Address sources[most_ranks] = {};
  Address carry_out = 0;
  Address targets[most_ranks] = {};
  std::uint64_t elements = 0;
  std::uint8_t source_count = 0;
  std::uint8_t target_count = 0;
  Element element = Element::u8;
  Operator op = Operator::sum;
  bool is_aligned = false;  ///< every address allows the widest loads
};

template <Operator op, class Value, int count>
TUTTI_EVERYWHERE void combine_all(Pack<Value, count>& total, const Pack<Value, count>& operand) {
  for (int i = 0; i < count; ++i) {
    if constexpr (reduction::Integer<Value> && op != Operator::min && op != Operator::max) {
      using Signless = std::make_unsigned_t<Value>;
      total.items[i] = static_cast<Value>(reduction::combine<op, Signless>(total.items[i], operand.items[i]));
    } else {
      total.items[i] = reduction::combine<op, Value>(total.items[i], operand.items[i]);
    }
  }
}

template <class Value, int count>
TUTTI_EVERYWHERE void combine_all(Operator op, Pack<Value, count>& total, const Pack<Value, count>& operand) {
  if (op == Operator::sum) return combine_all<Operator::sum>(total, operand);
  if (op == Operator::prod) return combine_all<Operator::prod>(total, operand);
  if (op == Operator::min) return combine_all<Operator::min>(total, operand);
  if (op == Operator::max) return combine_all<Operator::max>(total, operand);
  if constexpr (reduction::Integer<Value>) {
    if (op == Operator::land) return combine_all<Operator::land>(total, operand);
    if (op == Operator::lor) return combine_all<Operator::lor>(total, operand);
    if (op == Operator::lxor) return combine_all<Operator::lxor>(total, operand);
    if (op == Operator::band) return combine_all<Operator::band>(total, operand);
    if (op == Operator::bor) return combine_all<Operator::bor>(total, operand);
    combine_all<Operator::bxor>(total, operand);
  }
}

/// Reduces the `count` elements from `first` on.
template <class Memory, class T, int count>
TUTTI_EVERYWHERE void reduce_pack(const Reduce& reduce, std::uint64_t first) {
  using Format = reduction::Format<T>;
  using Values = Pack<typename Format::Value, count>;
  using Item = std::conditional_t<Format::bytes == 2, std::uint16_t, T>;
  using Stored = Pack<Item, count>;
  const std::uint64_t offset = first * Format::bytes;
  const std::uint64_t carry_offset = first * sizeof(typename Format::Value);

  Values total{};
  if (reduce.carry_in != 0) total = Memory::template load<Values>(reduce.carry_in + carry_offset);
  for (int source = 0; source < reduce.source_count; ++source) {
    const auto stored = Memory::template load<Stored>(reduce.sources[source] + offset);
    Values operand;
    for (int i = 0; i < count; ++i)
      operand.items[i] = Format::load(reinterpret_cast<const std::uint8_t*>(&stored.items[i]));
    if (source == 0 && reduce.carry_in == 0) {
      total = operand;
    } else {
      combine_all(reduce.op, total, operand);
    }
  }
  if (reduce.carry_out != 0) Memory::store(reduce.carry_out + carry_offset, total);
  Stored result;
  for (int i = 0; i < count; ++i) Format::store(reinterpret_cast<std::uint8_t*>(&result.items[i]), total.items[i]);
  for (int target = 0; target < reduce.target_count; ++target) Memory::store(reduce.targets[target] + offset, result);
}

template <class Memory, class T>
TUTTI_EVERYWHERE void reduce_elements(const Reduce& reduce, Worker worker) {
  constexpr int count = Place::widest_bytes / reduction::Format<T>::bytes;
  const std::uint64_t own = std::uint64_t{worker.block} * Worker::per_block + worker.thread;
  const std::uint64_t all = std::uint64_t{worker.blocks} * Worker::per_block;
  const std::uint64_t packs = reduce.is_aligned ? reduce.elements / count : 0;
  for (std::uint64_t pack = own; pack < packs; pack += all) reduce_pack<Memory, T, count>(reduce, pack * count);
  for (std::uint64_t i = packs * count + own; i < reduce.elements; i += all) reduce_pack<Memory, T, 1>(reduce, i);
}

template <class Memory>
TUTTI_EVERYWHERE void run_reduce(const Reduce& reduce, Worker worker) {
  switch (reduce.element) {
    case Element::i8:
      return reduce_elements<Memory, std::int8_t>(reduce, worker);
    case Element::i16:
      return reduce_elements<Memory, std::int16_t>(reduce, worker);
    case Element::i32:
      return reduce_elements<Memory, std::int32_t>(reduce, worker);
    case Element::i64:
      return reduce_elements<Memory, std::int64_t>(reduce, worker);
    case Element::u8:
      return reduce_elements<Memory, std::uint8_t>(reduce, worker);
    case Element::u16:
      return reduce_elements<Memory, std::uint16_t>(reduce, worker);
    case Element::u32:
      return reduce_elements<Memory, std::uint32_t>(reduce, worker);
    case Element::u64:
      return reduce_elements<Memory, std::uint64_t>(reduce, worker);
    case Element::f16:
      return reduce_elements<Memory, reduction::Float16>(reduce, worker);
    case Element::bf16:
      return reduce_elements<Memory, reduction::Bfloat16>(reduce, worker);
    case Element::f32:
      return reduce_elements<Memory, float>(reduce, worker);
    default:
      return reduce_elements<Memory, double>(reduce, worker);
  }
}

}  // namespace tutti::gpu
