# Each of these selects its instruction set in its own source, and is empty on other architectures.
set(vector_sources target_avx2.cpp target_avx512.cpp target_neon.cpp)

add_library(tutti_kernels STATIC copier.cpp copy.cpp layout.cpp reduce.cpp reduce_baseline.cpp simd.cpp ${vector_sources})
target_link_libraries(tutti_kernels PUBLIC tutti_base)
target_include_directories(tutti_kernels SYSTEM PRIVATE ${TUTTI_HIGHWAY_INCLUDE_DIR})

# A reduction's bits must not depend on the CPU or on the builder's flags.
target_compile_options(tutti_kernels PRIVATE -fno-fast-math -ffp-contract=off)
# The scalar loops beside the vectors are scalar on purpose.
set_source_files_properties(${vector_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC
  COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
