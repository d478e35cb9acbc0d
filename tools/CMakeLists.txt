find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(tutti
  main.cpp command_line.cpp shared_options.cpp
  run.cpp exec.cpp info.cpp bench.cpp check.cpp demo.cpp
  findings.cpp installation.cpp output_file.cpp process.cpp
  launch/fabrics.cpp launch/hidden_mpi.cpp launch/job.cpp launch/launcher.cpp launch/linkage.cpp launch/placement.cpp
  launch/words.cpp
  bench/json.cpp bench/measure.cpp bench/plan.cpp bench/plot.cpp bench/progress.cpp bench/results.cpp bench/table.cpp)
target_include_directories(tutti PRIVATE .)
target_compile_definitions(tutti PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
# Nothing in the command is hot, and its header-only libraries are slow to optimize.
target_compile_options(tutti PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(tutti PRIVATE tutti_team CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json
                                    ${CMAKE_DL_LIBS})
# Every rank starts through this program, so it loads as few libraries as it can.
target_link_options(tutti PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TUTTI_BIN_DIR})

add_subdirectory(analysis)

foreach(host IN LISTS TUTTI_HOSTS)
  add_executable(tutti_bench_${host} bench/driver.cpp bench/workload.cpp)
  target_include_directories(tutti_bench_${host} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tutti_bench_${host} PRIVATE tutti::${host})
  set_target_properties(tutti_bench_${host} PROPERTIES OUTPUT_NAME bench-${host}
                                                       RUNTIME_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
endforeach()
