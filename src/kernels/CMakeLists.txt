add_library(tutti_kernels STATIC layout.cpp)
target_link_libraries(tutti_kernels PUBLIC tutti_base)
