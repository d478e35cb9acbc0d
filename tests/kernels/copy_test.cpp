#include "kernels/copy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace tutti {
namespace {

template <class Copy>
void expect_exact_copies(Copy copy, std::size_t least_bytes) {
  for (std::size_t bytes = least_bytes; bytes < 400'000; bytes += bytes < 330 ? 1 : bytes / 2 + 1) {
    std::vector<std::byte> from(bytes);
    for (std::size_t i = 0; i < bytes; ++i) from[i] = static_cast<std::byte>(i % 251 + 1);
    for (std::size_t offset = 1; offset <= 64; ++offset) {
      std::vector<std::byte> to(bytes + 130);
      std::vector<std::byte> expected = to;
      std::copy(from.begin(), from.end(), expected.begin() + offset);
      copy(to.data() + offset, from.data(), bytes);
      ASSERT_EQ(to, expected) << bytes << " bytes at offset " << offset;
    }
  }
}

TEST(Copy, EveryKernelWritesExactlyItsBytesAtAnyAlignment) {
  for (const Simd simd : supported_simd()) {
    expect_exact_copies(find_copy_kernels(simd).cached, 64);
    expect_exact_copies(find_copy_kernels(simd).streaming, 64);
    expect_exact_copies(with_string_copies(simd).cached, 64);
  }
}

TEST(Copy, ShortLengthsAreExact) {
  expect_exact_copies([](std::byte* to, const std::byte* from, std::size_t bytes) { copy_bytes(to, from, bytes); }, 0);
}

}  // namespace
}  // namespace tutti
