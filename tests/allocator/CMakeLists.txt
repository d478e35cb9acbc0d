# Tests of libtutti-heap.so and of MPI_Alloc_mem, through the `tutti` command and with the fixtures of its tests.

get_directory_property(python DIRECTORY ../tools DEFINITION python)
get_directory_property(hosts DIRECTORY ../tools DEFINITION hosts)
add_custom_target(allocator_tests ALL)
# The compiler must not reason about the malloc family, let alone drop a call.
add_compile_options(-O1 -fno-builtin)

function(add_program name)
  add_executable(${name} ${ARGN})
  add_dependencies(allocator_tests ${name})
endfunction()

add_library(placement STATIC placement.c)

add_program(malloc_test malloc_test.cpp process_test.cpp)
target_include_directories(malloc_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(malloc_test PRIVATE placement GTest::gtest_main Threads::Threads)

find_library(TUTTI_JEMALLOC NAMES libjemalloc.so.2)
find_library(TUTTI_UCM ucm)
find_library(TUTTI_UCS ucs)
if(TUTTI_UCM AND TUTTI_UCS)
  add_program(ucx_events ucx_events.c)
  target_link_libraries(ucx_events PRIVATE placement ${TUTTI_UCM} ${TUTTI_UCS})
endif()

function(add_fortran_programs host)
  execute_process(COMMAND ${TUTTI_${host}_MPIFORT} --version RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    return()
  endif()
  foreach(binding mpifh mpi f08)
    set(program fortran_${binding}_${host})
    add_custom_command(OUTPUT ${program}.out
      COMMAND ${TUTTI_${host}_MPIFORT} -DBINDING_${binding} -DHOST_${host} ${CMAKE_CURRENT_SOURCE_DIR}/job.F90
              $<TARGET_FILE:c_binding_${host}> $<TARGET_FILE:placement> -o ${program}.out
      DEPENDS job.F90 placement c_binding_${host} VERBATIM)
    add_custom_target(allocator_${program} DEPENDS ${program}.out)
    add_dependencies(allocator_tests allocator_${program})
  endforeach()
endfunction()

foreach(host IN LISTS TUTTI_HOSTS)
  add_library(memory_spy_${host} SHARED memory_spy.c)
  target_link_libraries(memory_spy_${host} PUBLIC tutti::${host})
  add_program(heap_job_${host} job.cpp)
  target_link_libraries(heap_job_${host} PRIVATE placement memory_spy_${host})
  if(TUTTI_JEMALLOC)
    add_program(heap_job_jemalloc_${host} job.cpp)
    target_link_libraries(heap_job_jemalloc_${host} PRIVATE ${TUTTI_JEMALLOC} placement memory_spy_${host})
  endif()
  add_library(c_binding_${host} STATIC c_binding.c)
  target_link_libraries(c_binding_${host} PRIVATE tutti::${host}_headers)
  if(TUTTI_${host}_MPIFORT)
    add_fortran_programs(${host})
  endif()
endforeach()

foreach(topic library jobs)
  add_test(NAME allocator.${topic} COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider
           ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py --build=${PROJECT_BINARY_DIR} ${hosts})
  set_tests_properties(allocator.${topic} PROPERTIES PROCESSORS 2 TIMEOUT 280
                       ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests:${PROJECT_SOURCE_DIR}/tests/tools)
endforeach()
