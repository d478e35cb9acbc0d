#include "kernels/simd.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "base/error.hpp"

namespace tutti {
namespace {

TEST(Simd, NamesAreTheValuesOfTheSetting) {
  EXPECT_EQ(name_of(Simd::baseline), "baseline");
  EXPECT_EQ(name_of(Simd::avx2), "avx2");
  EXPECT_EQ(name_of(Simd::avx512), "avx512");
  EXPECT_EQ(name_of(Simd::neon), "neon");
}

TEST(Simd, AutoIsTheBestAndBaselineTheLastResort) {
  EXPECT_EQ(choose_simd("auto"), supported_simd().front());
  EXPECT_EQ(supported_simd().back(), Simd::baseline);
}

TEST(Simd, OnlySupportedSetsCanBeChosen) {
  const auto supported = supported_simd();
  for (const Simd simd : {Simd::baseline, Simd::avx2, Simd::avx512, Simd::neon}) {
    if (std::count(supported.begin(), supported.end(), simd) != 0) {
      EXPECT_EQ(choose_simd(name_of(simd)), simd);
    } else {
      EXPECT_THROW(choose_simd(name_of(simd)), Error);
    }
  }
}

TEST(Simd, ARefusalNamesTheSettingAndTheChoices) {
  try {
    choose_simd("mmx");
    FAIL();
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_NE(message.find("simd=mmx"), std::string::npos);
    EXPECT_NE(message.find("baseline"), std::string::npos);
  }
}

}  // namespace
}  // namespace tutti
