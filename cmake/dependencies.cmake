# Finds the libraries that the build needs, and names all that are missing at once, with where to get them.
# docs/installing.md has the same list.

set(TUTTI_MISSING "")

# tutti_need(FOUND TEXT DEBIAN FEDORA CONDA), where FOUND is the name of a variable.
function(tutti_need found text debian fedora conda)
  if(NOT ${found})
    set(TUTTI_MISSING "${TUTTI_MISSING}  ${text}: apt install ${debian}, dnf install ${fedora}, or conda-forge's ${conda}\n"
        PARENT_SCOPE)
  endif()
endfunction()

function(tutti_stop_if_missing)
  if(TUTTI_MISSING)
    message(FATAL_ERROR "Tutti cannot be built without these:\n${TUTTI_MISSING}"
                        "Without root, packaging/environment.yml installs the libraries from conda-forge. For one that "
                        "lies in a folder of its own, add that to CMAKE_PREFIX_PATH.")
  endif()
endfunction()

macro(tutti_find_engine_needs)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
    tutti_need(FALSE "GCC 12, where ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}" g++-12 gcc-toolset-12 cxx-compiler)
  endif()
  find_package(Threads REQUIRED)
  find_path(TUTTI_HWLOC_INCLUDE_DIR hwloc.h)
  tutti_need(TUTTI_HWLOC_INCLUDE_DIR "the headers of hwloc 2.9" libhwloc-dev hwloc-devel libhwloc)
  find_path(TUTTI_HIGHWAY_INCLUDE_DIR hwy/highway.h)
  tutti_need(TUTTI_HIGHWAY_INCLUDE_DIR "the headers of Highway 1.0" libhwy-dev highway-devel libhwy)
endmacro()

macro(tutti_find_json)
  find_package(nlohmann_json QUIET)
  tutti_need(nlohmann_json_FOUND "nlohmann/json 3.11" nlohmann-json3-dev json-devel nlohmann_json)
endmacro()

macro(tutti_find_binding_needs)
  find_package(Python3 QUIET COMPONENTS Interpreter)
  tutti_need(Python3_FOUND "Python 3.11" python3 python3 python)
  include(${PROJECT_SOURCE_DIR}/cmake/hosts.cmake)
  tutti_need(TUTTI_HOSTS "an MPI with its mpicc on the PATH" libopenmpi-dev openmpi-devel openmpi)
endmacro()

macro(tutti_find_command_needs)
  find_package(CLI11 QUIET)
  tutti_need(CLI11_FOUND "CLI11 2.1" libcli11-dev cli11-devel cli11)
  find_package(fmt QUIET)
  tutti_need(fmt_FOUND "fmt 9.1" libfmt-dev fmt-devel fmt)
endmacro()
