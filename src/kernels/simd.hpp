#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tutti {

/// The instruction sets that the kernels are compiled for.
enum class Simd : std::uint8_t { baseline, avx2, avx512, neon };

inline constexpr std::size_t simd_count = 4;

std::string_view name_of(Simd simd);

/// The sets that this CPU runs, best first.
std::vector<Simd> supported_simd();

/// The set for a value of the `simd` setting. Throws Error if this CPU lacks it.
Simd choose_simd(std::string_view setting);

}  // namespace tutti
