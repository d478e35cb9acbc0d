find_package(GTest REQUIRED)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(kernels)
if(NOT TUTTI_ENGINE_ONLY)
  add_subdirectory(mpi)
  add_subdirectory(tools)
endif()
