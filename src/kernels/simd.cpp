#include "kernels/simd.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

#if defined(__x86_64__)
// Older Clangs have no name for F16C in __builtin_cpu_supports.
bool has_f16c() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

// Highway's AVX2 target lets the compiler use the extensions that came with AVX2, and a hypervisor can hide any of
// them.
bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && has_f16c();
}

bool has_avx512() {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
}
#endif

}  // namespace

std::string_view name_of(Simd simd) {
  switch (simd) {
    case Simd::avx2:
      return "avx2";
    case Simd::avx512:
      return "avx512";
    case Simd::neon:
      return "neon";
    case Simd::baseline:
      break;
  }
  return "baseline";
}

std::vector<Simd> supported_simd() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // A preloaded library can be called before its constructors have run.
  if (!has_avx2()) return {Simd::baseline};
  if (!has_avx512()) return {Simd::avx2, Simd::baseline};
  return {Simd::avx512, Simd::avx2, Simd::baseline};
#elif defined(__aarch64__)
  return {Simd::neon, Simd::baseline};
#else
  return {Simd::baseline};
#endif
}

Simd choose_simd(std::string_view setting) {
  std::vector<std::string_view> choices = {"auto"};
  for (const Simd simd : supported_simd()) {
    if (setting == "auto" || setting == name_of(simd)) return simd;
    choices.push_back(name_of(simd));
  }
  throw Error("this CPU cannot run simd=" + std::string(setting) + "; choose one of: " + join(choices, ", "));
}

}  // namespace tutti
