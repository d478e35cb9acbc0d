// The values on which reductions go wrong, with the results written out.

#include <gtest/gtest.h>

#include <string>

#include "kernels/reduce.hpp"
#include "kernels/reduce_reference.hpp"

namespace tutti::reference {
namespace {

using enum Operator;

Bytes number(Element element, Quad value) {
  Bytes bytes;
  append_number(bytes, element, value);
  return bytes;
}

Bytes fields(const Type& type, Quad first, Quad second) {
  Bytes bytes = number(type.first, first);
  append_number(bytes, type.second, second);
  return bytes;
}

Bytes repeat(const Bytes& element, std::size_t count) {
  Bytes bytes(element.size() * count);
  for (std::size_t at = 0; at < bytes.size(); at += element.size()) {
    std::memcpy(&bytes[at], element.data(), element.size());
  }
  return bytes;
}

class ReduceValues : public testing::TestWithParam<Simd> {
 protected:
  /// Reaches every size of step for bytes, and so for the wider elements.
  static constexpr std::size_t count = 256 + 64 + 16 + 8 + 4 + 3;

  /// Hands the kernel at most `piece` elements at a time.
  static Bytes run(Operator op, Element element, const std::vector<Bytes>& inputs, std::size_t piece = 1 << 20) {
    const std::size_t bytes = type_of(element).bytes;
    const ReduceKernel kernel = find_reduce_kernel(op, element, GetParam());
    Bytes out(inputs[0].size(), 0xa5);
    std::vector<const void*> pointers(inputs.size());
    for (std::size_t at = 0; at < out.size(); at += piece * bytes) {
      for (std::size_t i = 0; i < inputs.size(); ++i) pointers[i] = &inputs[i][at];
      kernel(&out[at], pointers.data(), inputs.size(), std::min(piece, (out.size() - at) / bytes));
    }
    return out;
  }

  /// Reduces one element per input, both alone and repeated through a long buffer.
  static void expect_bytes(Operator op, Element element, std::vector<Bytes> inputs, const Bytes& expected) {
    SCOPED_TRACE(testing::Message() << type_of(element).name << ", operator " << static_cast<int>(op) << " of "
                                    << testing::PrintToString(inputs));
    ASSERT_EQ(run(op, element, inputs), expected);
    for (Bytes& input : inputs) input = repeat(input, count);
    ASSERT_EQ(run(op, element, inputs), repeat(expected, count));
  }

  static void expect(Operator op, Element element, const std::vector<Quad>& values, Quad expected) {
    std::vector<Bytes> inputs(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) inputs[i] = number(element, values[i]);
    expect_bytes(op, element, inputs, number(element, expected));
  }
};

TEST_P(ReduceValues, NarrowIntegersWrapAtEveryCount) {
  struct Case {
    Operator op;
    Element element;
    int input, thrice;
  };
  for (const Case& c : {Case{sum, Element::i8, 100, 44}, Case{sum, Element::u8, 200, 88},
                        Case{sum, Element::i16, -30000, -24464}, Case{sum, Element::u16, 60000, 48928},
                        Case{prod, Element::i8, 7, 87}, Case{prod, Element::u16, 65535, 65535}}) {
    for (std::size_t elements = 1; elements <= 130; ++elements) {
      const Bytes input = repeat(number(c.element, c.input), elements);
      ASSERT_EQ(run(c.op, c.element, {input, input, input}), repeat(number(c.element, c.thrice), elements));
    }
  }
}

TEST_P(ReduceValues, MinAndMaxFollowTheSignOfTheType) {
  for (const Type& type : types) {
    if (!is_integer(type)) continue;
    const Bytes zero(type.bytes, 0), ones(type.bytes, 0xff);
    const bool is_signed = type.kind == Kind::signed_integer;
    expect_bytes(min, type.element, {zero, ones}, is_signed ? ones : zero);
    expect_bytes(max, type.element, {zero, ones}, is_signed ? zero : ones);
  }
}

TEST_P(ReduceValues, LogicalResultsAreZeroOrOne) {
  for (const Type& type : types) {
    if (!is_integer(type)) continue;
    expect(land, type.element, {2, 4}, 1);
    expect(land, type.element, {2, 0, 4}, 0);
    expect(lor, type.element, {0, -128}, 1);
    expect(lxor, type.element, {2, 4}, 0);
    expect(lxor, type.element, {2, 4, 8}, 1);
  }
}

TEST_P(ReduceValues, OneNanAnywhereWinsMinAndMax) {
  constexpr std::size_t elements = 64 + 16 + 4 + 3;
  for (const Type& type : types) {
    if (type.kind != Kind::real) continue;
    const Bytes ones = repeat(number(type.element, 1), elements);
    for (std::size_t position = 0; position < elements; ++position) {
      Bytes with_nan = ones;
      std::memcpy(&with_nan[position * type.bytes], number(type.element, nan).data(), type.bytes);
      for (const std::size_t input_count : {2, 4}) {
        for (std::size_t holder = 0; holder < input_count; ++holder) {
          std::vector<Bytes> inputs(input_count, ones);
          inputs[holder] = with_nan;
          ASSERT_EQ(run(min, type.element, inputs), with_nan) << type.name;
          ASSERT_EQ(run(max, type.element, inputs), with_nan) << type.name;
        }
      }
    }
  }
}

TEST_P(ReduceValues, NegativeZeroIsBelowPositiveZero) {
  for (const Type& type : types) {
    if (type.kind != Kind::real) continue;
    for (const double zero : {0.0, -0.0}) {
      expect(min, type.element, {zero, -zero}, -0.0);
      expect(max, type.element, {zero, -zero}, 0.0);
      expect(sum, type.element, {zero, zero}, zero);
    }
  }
}

TEST_P(ReduceValues, EveryNanComesOutWithTheSameBits) {
  for (const Type& type : types) {
    if (type.kind != Kind::real) continue;
    expect(sum, type.element, {infinity, -infinity}, nan);
    expect(prod, type.element, {infinity, 0}, nan);
    const Bytes negative_nan(type.bytes, 0xff);
    for (const Operator op : operators_of(type)) {
      expect_bytes(op, type.element, {negative_nan, negative_nan}, number(type.element, nan));
    }
  }
}

TEST_P(ReduceValues, SumsReduceFromTheLeft) {
  for (const Element element : {Element::bf16, Element::f32, Element::f64, Element::long_double, Element::f128}) {
    expect(sum, element, {0x1p120, 1, -0x1p120, 2}, 2);
    expect(sum, element, {1, 2, 0x1p120, 4, -0x1p120, 8, 16}, 24);
  }
}

TEST_P(ReduceValues, ComplexProductsRoundEachTerm) {
  const Type& type = type_of(Element::complex_f32);
  expect_bytes(prod, type.element, {fields(type, 1, 2), fields(type, 3, 4)}, fields(type, -5, 10));
  // A fused multiply-add would leave the square's last term, 2^-26, in the real part.
  const Bytes z = fields(type, 1 + 0x1p-13, 1 + 0x1p-13);
  expect_bytes(prod, type.element, {z, z}, fields(type, 0, 2 + 0x1p-11));
}

TEST_P(ReduceValues, TheLowestIndexWinsATie) {
  for (const Type& type : types) {
    if (type.kind != Kind::pair) continue;
    const auto pair = [&](Quad value, Quad index) { return fields(type, value, index); };
    const std::vector<Bytes> inputs = {pair(-3, 7), pair(5, 6), pair(-3, 2), pair(0, 0), pair(5, 4), pair(-3, 9)};
    expect_bytes(minloc, type.element, inputs, pair(-3, 2));
    expect_bytes(maxloc, type.element, inputs, pair(5, 4));
    if (is_integer(type_of(type.first))) continue;
    for (const Operator op : {minloc, maxloc}) {
      expect_bytes(op, type.element, {pair(1, 0), pair(nan, 8), pair(nan, 3), pair(2, 1), pair(nan, 5)}, pair(nan, 3));
    }
  }
}

TEST_P(ReduceValues, HalvesAccumulateInSinglePrecision) {
  expect(sum, Element::f16, {2048, 1, 1}, 2050);
  expect(sum, Element::f16, {65504, 65504, -65504}, 65504);
  expect(prod, Element::f16, {0x1p-24, 0x1p-10, 0x1p10}, 0x1p-24);
  expect(sum, Element::bf16, {256, 1, 1}, 258);
}

TEST_P(ReduceValues, HalvesOverflowToInfinityAndUnderflowToZero) {
  expect(sum, Element::f16, {65504, 15}, 65504);
  expect(sum, Element::f16, {-65504, -16}, -infinity);
  expect(prod, Element::f16, {65504, 65504}, infinity);
  expect(prod, Element::f16, {0x1p-24, -0x1p-24}, -0.0);
  expect(sum, Element::bf16, {0x1.fep127, 0x1p118}, 0x1.fep127);
  expect(sum, Element::bf16, {0x1.fep127, 0x1p119}, infinity);
}

TEST_P(ReduceValues, EveryHalfSurvivesTheRoundTrip) {
  for (const Element element : {Element::f16, Element::bf16}) {
    const HalfFormat format = half_format(element);
    Bytes all, expected;
    for (unsigned bits = 0; bits <= 0xffff; ++bits) {
      append<std::uint16_t>(all, bits);
      append<std::uint16_t>(expected, bits % 0x8000 > format.infinity_bits() ? format.encode(nan) : bits);
    }
    const std::vector<Bytes> inputs = {all, repeat(number(element, 1), 0x10000)};
    EXPECT_EQ(run(prod, element, inputs), expected);
    EXPECT_EQ(run(prod, element, inputs, 1), expected);
  }
}

TEST_P(ReduceValues, EveryTieBetweenHalvesRoundsToEven) {
  for (const Element element : {Element::f16, Element::bf16}) {
    const HalfFormat format = half_format(element);
    Bytes values, half_steps, nudges, even, above;
    for (unsigned bits = 0; bits < format.infinity_bits() - 1; ++bits) {
      const double step = format.decode(bits + 1) - format.decode(bits);
      if (step / 256 < format.decode(1)) continue;
      append<std::uint16_t>(values, bits);
      append(half_steps, format.encode(step / 2));
      append(nudges, format.encode(step / 256));
      append<std::uint16_t>(even, bits + bits % 2);
      append<std::uint16_t>(above, bits + 1);
    }
    for (const std::size_t piece : {1, 0x10000}) {
      EXPECT_EQ(run(sum, element, {values, half_steps}, piece), even);
      EXPECT_EQ(run(sum, element, {values, half_steps, nudges}, piece), above);
    }
  }
}

TEST_P(ReduceValues, SubnormalHalvesRoundToEven) {
  for (const Element element : {Element::f16, Element::bf16}) {
    const unsigned subnormals = 1U << half_format(element).fraction_bits;
    Bytes values, quarters;
    for (unsigned bits = 0; bits < 2 * subnormals; ++bits) {
      append<std::uint16_t>(values, bits);
      append<std::uint16_t>(quarters, bits / 4 + (bits % 4 == 3 || bits % 8 == 6));
    }
    const std::vector<Bytes> inputs = {values, repeat(number(element, 0.25), 2 * subnormals)};
    EXPECT_EQ(run(prod, element, inputs), quarters);
    EXPECT_EQ(run(prod, element, inputs, 1), quarters);
  }
}

INSTANTIATE_TEST_SUITE_P(Reduce, ReduceValues, testing::ValuesIn(supported_simd()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace tutti::reference
