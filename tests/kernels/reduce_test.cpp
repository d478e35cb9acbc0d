// Every kernel against the model, at the lengths and addresses where vector code goes wrong.

#include "kernels/reduce.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <random>
#include <string>

#include "base/error.hpp"
#include "kernels/reduce_reference.hpp"

namespace tutti::reference {
namespace {

/// Holds two unrolled steps of the widest vectors of bytes, and one of each narrower step.
constexpr std::size_t long_count = 2 * 256 + 64 + 16 + 3;

void append_random(Bytes& bytes, const Type& type, std::mt19937_64& random) {
  const auto pick = [&](std::initializer_list<double> values) { return values.begin()[random() % values.size()]; };
  const std::size_t start = bytes.size();
  const auto way = random() % 8;
  if (type.kind == Kind::complex || type.kind == Kind::pair) {
    append_random(bytes, type_of(type.first), random);
    if (type.kind == Kind::complex) return append_random(bytes, type_of(type.second), random);
    append_number(bytes, type.second, pick({-70000, -1, 0, 1, 2, 70000}));
  } else if (is_integer(type) && way < 3) {
    append_number(bytes, type.element, pick({0, 0, 1, -1}));
  } else if (is_integer(type) && way == 3) {
    append(bytes, Wide{1} << random() % (8 * type.bytes), type.bytes);
  } else if (is_integer(type) || (way < 3 && type.element != Element::long_double)) {
    for (std::size_t i = 0; i < type.bytes; ++i) bytes.push_back(random());
  } else if (way < 5) {
    const double value = pick({0.0, -0.0, 0.0, -0.0, 1, -1, infinity, -infinity, nan});
    append_number(bytes, type.element, value);
    if (std::isnan(value)) bytes[start] |= random();
  } else {
    append_number(bytes, type.element, static_cast<Quad>(static_cast<std::int64_t>(random())) / 3e18);
  }
  if (type.element == Element::long_double && std::numeric_limits<long double>::digits == 64) {
    std::fill(bytes.end() - 6, bytes.end(), random());
  }
}

std::vector<Bytes> random_inputs(const Type& type, std::size_t input_count, std::size_t elements, unsigned seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<Bytes> inputs(input_count);
  for (Bytes& input : inputs) {
    for (std::size_t i = 0; i < elements; ++i) append_random(input, type, random);
  }
  return inputs;
}

/// Memory between two pages that fault.
class GuardedBuffer {
 public:
  GuardedBuffer() {
    if (mapping_ == MAP_FAILED || mprotect(begin(), bytes, PROT_READ | PROT_WRITE) != 0) throw_errno("guarded buffer");
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(mapping_, bytes + 2 * page_); }

  std::uint8_t* begin() const { return static_cast<std::uint8_t*>(mapping_) + page_; }
  std::uint8_t* end() const { return begin() + bytes; }

 private:
  static constexpr std::size_t bytes = 65536;
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  void* mapping_ = mmap(nullptr, bytes + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

class EveryKernel : public testing::TestWithParam<Element> {
 protected:
  static constexpr std::size_t max_inputs = 3;

  /// Reduces `elements` into `out`, with input i copied to `place(i)`.
  template <class Place>
  testing::AssertionResult agrees(std::size_t elements, std::uint8_t* out, Place place) {
    const std::size_t bytes = elements * type.bytes;
    std::array<const void*, max_inputs> pointers{};
    std::memset(out, 0xa5, bytes);
    for (std::size_t i = 0; i < inputs_.size(); ++i) pointers[i] = std::memcpy(place(i), inputs_[i].data(), bytes);
    kernel_(out, pointers.data(), inputs_.size(), elements);
    if (std::memcmp(out, expected_.data(), bytes) == 0) return testing::AssertionSuccess();
    const std::size_t wrong = std::mismatch(out, out + bytes, expected_.begin()).first - out;
    return testing::AssertionFailure() << "element " << wrong / type.bytes << " of " << elements << " is wrong";
  }

  /// Calls `check(input_count)` for every operator and instruction set, with two inputs and with more.
  template <class Check>
  void for_each_kernel(Check check) {
    for (const std::size_t input_count : {std::size_t{2}, max_inputs}) {
      inputs_ = random_inputs(type, input_count, longest);
      for (const Operator op : operators_of(type)) {
        expected_ = reduce(op, type, inputs_);
        for (const Simd simd : simds_) {
          SCOPED_TRACE(testing::Message()
                       << name_of(simd) << ", operator " << static_cast<int>(op) << ", " << input_count << " inputs");
          kernel_ = find_reduce_kernel(op, type.element, simd);
          check(input_count);
        }
      }
    }
  }

  const Type& type = type_of(GetParam());
  const std::size_t longest = std::max<std::size_t>(long_count / type.bytes, 130);
  GuardedBuffer input_buffers[max_inputs];
  GuardedBuffer output_buffer;

 private:
  const std::vector<Simd> simds_ = supported_simd();
  std::vector<Bytes> inputs_;
  Bytes expected_;
  ReduceKernel kernel_ = nullptr;
};

TEST_P(EveryKernel, ExistsExactlyWhereMpiDefinesTheOperator) {
  EXPECT_EQ(element_bytes(type.element), type.bytes);
  const auto defined = operators_of(type);
  for (const Simd simd : supported_simd()) {
    for (std::size_t index = 0; index < operator_count; ++index) {
      const auto op = static_cast<Operator>(index);
      EXPECT_EQ(find_reduce_kernel(op, type.element, simd) != nullptr, std::count(defined.begin(), defined.end(), op))
          << name_of(simd) << ", operator " << index;
    }
  }
}

TEST_P(EveryKernel, HandlesEveryLengthThatEndsAtAnUnmappedPage) {
  for_each_kernel([&](std::size_t) {
    for (std::size_t elements = 0; elements <= longest; ++elements) {
      const std::size_t bytes = elements * type.bytes;
      ASSERT_TRUE(
          agrees(elements, output_buffer.end() - bytes, [&](auto i) { return input_buffers[i].end() - bytes; }));
    }
  });
}

TEST_P(EveryKernel, TouchesNothingBeforeTheBuffers) {
  for_each_kernel([&](std::size_t) {
    for (std::size_t elements = 0; elements <= 65; ++elements) {
      ASSERT_TRUE(agrees(elements, output_buffer.begin(), [&](auto i) { return input_buffers[i].begin(); }));
    }
  });
}

TEST_P(EveryKernel, AcceptsAnyOffsetAndSparesTheNeighbours) {
  for_each_kernel([&](std::size_t) {
    for (const std::size_t unit : {type.bytes, std::size_t{1}}) {
      for (std::size_t offset = 1; offset <= 15; ++offset) {
        std::uint8_t* out = output_buffer.begin() + offset * unit;
        std::uint8_t* after = out + longest * type.bytes;
        out[-1] = *after = 0x5a;
        const auto place = [&](auto i) { return input_buffers[i].begin() + (offset + 5 * i) % 16 * unit; };
        ASSERT_TRUE(agrees(longest, out, place)) << "offset " << offset * unit;
        ASSERT_TRUE(out[-1] == 0x5a && *after == 0x5a);
      }
    }
  });
}

TEST_P(EveryKernel, MayOverwriteAnyOneInput) {
  for_each_kernel([&](std::size_t input_count) {
    for (std::size_t target = 0; target < input_count; ++target) {
      for (const std::size_t elements : {std::size_t{1}, std::size_t{7}, longest - 1, longest}) {
        ASSERT_TRUE(agrees(elements, input_buffers[target].begin(), [&](auto i) { return input_buffers[i].begin(); }));
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Reduce, EveryKernel, testing::ValuesIn([] {
                           std::vector<Element> elements;
                           for (const Type& type : types) elements.push_back(type.element);
                           return elements;
                         }()),
                         [](const auto& test) { return std::string(type_of(test.param).name); });

RC_GTEST_PROP(Reduce, AnyNumberOfInputsAgreesWithTheModel, (unsigned seed)) {
  const auto below = [](std::size_t end) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end)); };
  const Type& type = types[below(element_count)];
  const std::size_t input_count = 2 + below(below(2) == 0 ? 7 : 127);
  const std::size_t elements = 1 + below(long_count / type.bytes);
  const std::vector<Bytes> inputs = random_inputs(type, input_count, elements, seed);
  std::vector<const void*> pointers(input_count);
  for (std::size_t i = 0; i < input_count; ++i) pointers[i] = inputs[i].data();
  for (const Operator op : operators_of(type)) {
    const Bytes expected = reduce(op, type, inputs);
    for (const Simd simd : supported_simd()) {
      Bytes out(expected.size());
      find_reduce_kernel(op, type.element, simd)(out.data(), pointers.data(), input_count, elements);
      RC_ASSERT(out == expected);
    }
  }
}

}  // namespace
}  // namespace tutti::reference
