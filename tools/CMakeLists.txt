# What the tests also link: the parts that decide from times, and start no job.
add_library(tutti_decisions STATIC bench/verdict.cpp tune/fit.cpp tune/fit_network.cpp tune/search.cpp)
target_include_directories(tutti_decisions PUBLIC .)
target_compile_options(tutti_decisions PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(tutti_decisions PUBLIC tutti_coll)

add_executable(tutti
  main.cpp command_line.cpp shared_options.cpp
  run.cpp exec.cpp info.cpp bench.cpp check.cpp demo.cpp tune.cpp report.cpp explain.cpp aggregate.cpp
  simulate.cpp status.cpp topology.cpp
  drivers.cpp findings.cpp installation.cpp markup.cpp outputs.cpp process.cpp progress.cpp
  launch/fabrics.cpp launch/hidden_mpi.cpp launch/installed_mpi.cpp launch/job.cpp launch/launcher.cpp
  launch/linkage.cpp launch/placement.cpp launch/words.cpp
  bench/measure.cpp bench/plan.cpp bench/plot.cpp bench/program.cpp bench/program_output.cpp
  bench/results.cpp bench/table.cpp bench/json.cpp simulator/json.cpp
  report/advice.cpp report/charts.cpp report/maps.cpp report/page.cpp report/partition.cpp
  network/bisection.cpp network/design.cpp network/edge_list.cpp network/exports.cpp network/graph.cpp network/named.cpp
  network/symmetry.cpp network/annealer.cpp
  simulator/cluster.cpp simulator/playback.cpp simulator/plot.cpp simulator/processes.cpp simulator/routes.cpp
  simulator/rules.cpp simulator/sampling.cpp simulator/study.cpp simulator/table.cpp simulator/workloads.cpp)
target_include_directories(tutti PRIVATE .)
target_compile_definitions(tutti PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
# Little else in the command is hot, and its header-only libraries are slow to optimize.
set_source_files_properties(network/annealer.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_compile_options(tutti PRIVATE $<$<CONFIG:Release>:-O1> $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_link_libraries(tutti PRIVATE tutti_decisions tutti_gpu tutti_links tutti_profile CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json
                                    ${CMAKE_DL_LIBS})
# Every rank starts through this program, so it loads as few libraries as it can.
target_link_options(tutti PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TUTTI_BIN_DIR})

if(TUTTI_ANALYSIS)
  add_subdirectory(analysis)
endif()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(libdw QUIET IMPORTED_TARGET libdw)
  pkg_check_modules(simgrid QUIET IMPORTED_TARGET simgrid=3.32)
endif()
if(libdw_FOUND)
  add_executable(tutti_locate locate.cpp)
  target_link_libraries(tutti_locate PRIVATE PkgConfig::libdw)
  target_link_options(tutti_locate PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(tutti_locate PROPERTIES OUTPUT_NAME locate RUNTIME_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
else()
  message(STATUS "Building without the names and lines of call sites, which need elfutils' libdw and pkg-config")
endif()

# The plug-in behind `tutti simulate`. It uses parts of SimGrid that change from release to release.
if(TUTTI_ANALYSIS AND simgrid_FOUND)
  add_library(tutti_simgrid MODULE simulator/simgrid.cpp)
  target_include_directories(tutti_simgrid PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(tutti_simgrid PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_options(tutti_simgrid PRIVATE LINKER:-z,defs)
  target_link_libraries(tutti_simgrid PRIVATE PkgConfig::simgrid)
  set_target_properties(tutti_simgrid PROPERTIES OUTPUT_NAME simgrid PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
else()
  message(STATUS "Building without `tutti simulate`, which needs SimGrid 3.32")
endif()

add_executable(tutti_loader loader.cpp)
target_link_libraries(tutti_loader PRIVATE ${CMAKE_DL_LIBS})
target_link_options(tutti_loader PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(tutti_loader PROPERTIES OUTPUT_NAME load RUNTIME_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})

# An MPI program of Tutti's own, for the loader. It names no MPI library, and exports only `main`.
function(tutti_own_program name host sources)
  add_library(tutti_${name}_${host} MODULE ${sources})
  target_link_libraries(tutti_${name}_${host} PRIVATE tutti::${host}_headers ${ARGN})
  target_link_options(tutti_${name}_${host} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/own_program.map)
  set_target_properties(tutti_${name}_${host} PROPERTIES OUTPUT_NAME ${name}-${host} PREFIX "" CXX_VISIBILITY_PRESET default
                                                         LIBRARY_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
endfunction()

foreach(host IN LISTS TUTTI_HOSTS)
  add_library(tutti_timer_${host} STATIC bench/device_array.cpp bench/timer.cpp bench/workload.cpp)
  target_include_directories(tutti_timer_${host} PUBLIC . ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tutti_timer_${host} PUBLIC tutti_gpu tutti::${host}_headers)
  tutti_own_program(bench ${host} bench/driver.cpp tutti_timer_${host})
  tutti_own_program(tune ${host} "tune/driver.cpp;tune/mpi_lab.cpp" tutti_timer_${host} tutti_decisions)
  tutti_own_program(diffusion ${host} ../examples/diffusion.cpp)
  target_compile_options(tutti_tune_${host} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
