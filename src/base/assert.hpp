#pragma once

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <utility>

// Assertions of Tutti's own invariants, in two levels. A program's mistakes are errors, never assertions.
//
//   TUTTI_ASSERT         checked in every build; for what costs little beside the code around it
//   TUTTI_DEBUG_ASSERT   checked with -DTUTTI_DEBUG_ASSERTIONS=ON, as in the presets `dev`, `asan` and `tsan`; for hot
//                        paths

#define TUTTI_ASSERT(condition) ((condition) ? void() : ::tutti::fail_assertion(#condition, __FILE__, __LINE__))

#ifdef TUTTI_DEBUG_ASSERTIONS
#define TUTTI_DEBUG_ASSERT TUTTI_ASSERT
#else
#define TUTTI_DEBUG_ASSERT(condition) void(sizeof(condition))
#endif

namespace tutti {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_assertion(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "tutti: internal error at %s:%d: %s does not hold; please report this\n", file, line, condition);
  std::abort();
}

/// A cast between integer types that asserts that the value fits.
template <std::integral To, std::integral From>
constexpr To narrow(From value) {
  TUTTI_ASSERT(std::in_range<To>(value));
  return static_cast<To>(value);
}

}  // namespace tutti
