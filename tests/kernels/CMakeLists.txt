find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(kernels_test ${sources})
target_link_libraries(kernels_test PRIVATE tutti_kernels GTest::gtest_main rapidcheck)
# The expected values round after every operation, as the kernels do.
target_compile_options(kernels_test PRIVATE -fno-fast-math -ffp-contract=off)

add_test(NAME kernels COMMAND kernels_test)
set_tests_properties(kernels PROPERTIES TIMEOUT 120 ENVIRONMENT RC_PARAMS=seed=1)
