cmake_minimum_required(VERSION 3.22)
project(Tutti VERSION 0.1.0 LANGUAGES C CXX)

option(TUTTI_TESTS "Build the tests" OFF)
option(TUTTI_ENGINE_ONLY "Build only the engine, which needs no MPI" OFF)
set(TUTTI_SANITIZE "" CACHE STRING "Value for -fsanitize, such as thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an installation: bin/tutti, lib/libtutti.so, and the rest in lib/tutti.
set(TUTTI_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(TUTTI_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(TUTTI_PRIVATE_DIR ${TUTTI_LIB_DIR}/tutti)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
if(TUTTI_SANITIZE)
  add_compile_options(-fsanitize=${TUTTI_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TUTTI_SANITIZE})
endif()

find_package(Threads REQUIRED)
add_subdirectory(src)

if(NOT TUTTI_ENGINE_ONLY)
  include(cmake/hosts.cmake)
  add_subdirectory(src/mpi)
  add_subdirectory(tools)
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
endif()

if(TUTTI_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
