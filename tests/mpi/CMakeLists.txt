# Black-box tests of the MPI binding: plain MPI programs, run under each host with libtutti.so preloaded.
# To try the tests on a host alone: mpiexec -n 2 HOST/binding_test --bare --gtest_filter='Collectives.*'

set(library ${TUTTI_LIB_DIR}/libtutti.so)
# Most tests assert a call's path, which a race would change.
set(launch_environment TUTTI_RACE=off OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                       OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_odls_base_sigkill_timeout=0
                       PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_btl_tcp_if_include=lo
                       ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONDONTWRITEBYTECODE=1 XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/no_configuration)

add_compile_options(-O1 "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow>")
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR})

# PROCESSORS keeps a parallel ctest from crowding hosts whose waits never yield.
function(add_launched_test name ranks)
  add_test(NAME mpi.${name} COMMAND ${ARGN})
  set_tests_properties(mpi.${name} PROPERTIES TIMEOUT 280 PROCESSORS ${ranks} ENVIRONMENT "${launch_environment}")
endfunction()

# add_job(HOST NAME RANKS SUITES name... [SETTINGS NAME=VALUE...] [OPTIONS flag...]) runs GoogleTest suites in one job.
function(add_job host name ranks)
  cmake_parse_arguments(PARSE_ARGV 3 job "" "" "SUITES;SETTINGS;OPTIONS")
  if(SHARED_HEAP=on IN_LIST job_SETTINGS)
    # AddressSanitizer has its own malloc.
    if(TUTTI_SANITIZE)
      return()
    endif()
    string(APPEND library :${TUTTI_LIB_DIR}/libtutti-heap.so)
  endif()
  list(TRANSFORM job_SETTINGS PREPEND TUTTI_)
  list(JOIN job_SUITES ".*:" filter)
  add_launched_test(${host}.${name} ${ranks} ${TUTTI_${host}_MPIEXEC} -n ${ranks} env LD_PRELOAD=${library}
                    ${job_SETTINGS} $<TARGET_FILE:binding_test_${host}> --gtest_filter=${filter}.* ${job_OPTIONS})
endfunction()

# add_pytest(NAME RANKS FILE option...)
function(add_pytest name ranks file)
  add_launched_test(${name} ${ranks} ${python} -m pytest -q -rs -p no:cacheprovider
                    ${CMAKE_CURRENT_SOURCE_DIR}/jobs/${file} --library=${library} ${ARGN})
endfunction()

function(add_programs host directory)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${directory})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${directory})
  set(CMAKE_C_VISIBILITY_PRESET default)

  add_library(spy_${host} SHARED support/spy.cpp)
  target_link_libraries(spy_${host} PUBLIC tutti::${host} ${CMAKE_DL_LIBS})

  add_executable(binding_test_${host}
    support/buffer.cpp support/check.cpp support/check_movement.cpp support/check_reduction.cpp support/datatypes.cpp
    support/harness.cpp support/invoke.cpp support/main.cpp support/operations.cpp support/predefined_operators.cpp
    support/post.cpp support/predefined_types.cpp support/random_calls.cpp support/random_layout.cpp
    support/random_messages.cpp support/usage.cpp
    collectives_test.cpp prototypes_test.cpp datatypes_test.cpp device_chunks_test.cpp
    device_messages_test.cpp device_collectives_test.cpp division_test.cpp errors_test.cpp fallback_test.cpp
    huge_test.cpp messages_test.cpp neighbours_test.cpp nonblocking_test.cpp probes_test.cpp requests_test.cpp
    operators_test.cpp progress_test.cpp random_test.cpp resources_test.cpp slow_links_test.cpp soak_test.cpp
    threads_test.cpp traffic_test.cpp user_operators_test.cpp)
  target_link_libraries(binding_test_${host} PRIVATE spy_${host} program_memory GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})

  if(TUTTI_BINDING_ONLY)
    set_target_properties(binding_test_${host} PROPERTIES OUTPUT_NAME binding_test)
    return()
  endif()

  set(programs around_tutti cancelling_sum collective_io counted_message counted_poll counted_sum deadlocks failing_peer fallback_handler
               finalize_callback fortran_types freed_both freed_sends last_sends late mismatched mistakes narrow_sums one_of_each own_wait raced
               received_bytes refused_late session_first sessions single_copy spawn sum sum_at_exit sum_until_stopped threads_left uneven_blocks weak_large_count)
  foreach(program IN LISTS programs)
    add_executable(${program}_${host} programs/${program}.c)
    target_link_libraries(${program}_${host} PRIVATE spy_${host} Threads::Threads ${CMAKE_DL_LIBS})
  endforeach()

  add_executable(sanitized_${host} programs/sum.c)
  target_link_libraries(sanitized_${host} PRIVATE spy_${host} -fsanitize=address)
  target_compile_options(sanitized_${host} PRIVATE -fsanitize=address)

  add_executable(throwing_handler_${host} programs/throwing_handler.cpp)
  target_link_libraries(throwing_handler_${host} PRIVATE tutti::${host})

  set(linked regions services)
  foreach(program IN LISTS linked)
    add_executable(${program}_${host} programs/${program}.cpp)
    target_include_directories(${program}_${host} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${program}_${host} PRIVATE tutti_preload tutti::${host} Threads::Threads)
  endforeach()

  foreach(program deadlocks_${host} late_${host} mistakes_${host})
    target_compile_options(${program} PRIVATE -O0 -g)
  endforeach()

  add_executable(load_module_${host} programs/load_module.c)
  target_link_libraries(load_module_${host} PRIVATE ${CMAKE_DL_LIBS})
  add_executable(looked_up_${host} programs/looked_up.c)
  target_include_directories(looked_up_${host} SYSTEM PRIVATE $<TARGET_PROPERTY:tutti::${host},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(looked_up_${host} PRIVATE $<TARGET_PROPERTY:tutti::${host},INTERFACE_COMPILE_DEFINITIONS>)
  add_library(serial_stubs_${host} MODULE programs/serial_stubs.c)
  # GCC would otherwise fold the calls.
  target_compile_options(serial_stubs_${host} PRIVATE -O0)
  add_library(pmpi_tool_${host} MODULE programs/tool.c)
  target_compile_definitions(pmpi_tool_${host} PRIVATE DEFINES_PMPI)
  target_link_libraries(pmpi_tool_${host} PRIVATE tutti::${host})
  set(modules module old_gpu_query other_build scarce tool)
  foreach(module IN LISTS modules)
    add_library(${module}_${host} MODULE programs/${module}.c)
    target_link_libraries(${module}_${host} PRIVATE tutti::${host})
  endforeach()

  foreach(program ${programs} ${modules} ${linked} binding_test load_module looked_up pmpi_tool sanitized serial_stubs
                  throwing_handler)
    set_target_properties(${program}_${host} PROPERTIES OUTPUT_NAME ${program} PREFIX "")
    add_dependencies(mpi_tests ${program}_${host})
  endforeach()
endfunction()

function(add_fortran_programs host directory)
  if(NOT TUTTI_${host}_MPIFORT OR TUTTI_BINDING_ONLY)
    return()
  endif()
  # A host's wrapper may be installed without the compiler that it calls.
  execute_process(COMMAND ${TUTTI_${host}_MPIFORT} --version RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    return()
  endif()
  set(sources harness.F90 movements.F90 reductions.F90 requests.F90 main.F90)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/fortran/)
  # Without interfaces, gfortran objects to buffers of different types, and only -w silences it.
  set(mpifh_flags -fallow-argument-mismatch -w)
  set(mpi_flags ${mpifh_flags})
  set(f08_flags -Wall)
  if(host MATCHES "^(openmpi5|mpich5?)$")
    set(version_flag -DHAS_MPI_4)
  endif()
  if(NOT ${host}_bindings)
    set(${host}_bindings mpifh mpi f08)
  endif()
  foreach(binding IN LISTS ${host}_bindings)
    set(program ${directory}/fortran_${binding})
    file(MAKE_DIRECTORY ${program}_modules)
    add_custom_command(OUTPUT ${program}
      COMMAND ${TUTTI_${host}_MPIFORT} -O0 ${${binding}_flags} ${version_flag} -DBINDING_${binding} ${sources} -o ${program}
      DEPENDS ${sources} fortran/binding.inc WORKING_DIRECTORY ${program}_modules VERBATIM)
    set(mistake ${CMAKE_CURRENT_SOURCE_DIR}/fortran/mistake.F90)
    add_custom_command(OUTPUT ${directory}/mistake_${binding}
      COMMAND ${TUTTI_${host}_MPIFORT} -g -DBINDING_${binding} ${mistake} -o ${directory}/mistake_${binding}
      DEPENDS ${mistake} VERBATIM)
    add_custom_target(fortran_${binding}_${host} DEPENDS ${program} ${directory}/mistake_${binding})
    add_dependencies(mpi_tests fortran_${binding}_${host})
    if(TARGET cuda AND NOT binding STREQUAL "mpifh")
      set(on_device ${CMAKE_CURRENT_SOURCE_DIR}/fortran/harness.F90 ${CMAKE_CURRENT_SOURCE_DIR}/fortran/device.F90)
      set(program ${directory}/device_${binding})
      file(MAKE_DIRECTORY ${program}_modules)
      add_custom_command(OUTPUT ${program}
        COMMAND ${TUTTI_${host}_MPIFORT} ${${binding}_flags} -DBINDING_${binding} ${on_device} $<TARGET_FILE:cuda> -o ${program}
        DEPENDS ${on_device} cuda WORKING_DIRECTORY ${program}_modules VERBATIM)
      add_custom_target(device_${binding}_${host} ALL DEPENDS ${program})
    endif()
  endforeach()
endfunction()

function(add_jobs host directory)
  set(results Collectives Datatypes Operators UserOperators Random)
  foreach(ranks 1 2 3 5)
    add_job(${host} results_${ranks} ${ranks} SUITES ${results} Barrier Division Errors OPTIONS --seed=${ranks})
  endforeach()

  set(with_data BCAST REDUCE ALLREDUCE GATHER GATHERV SCATTER SCATTERV ALLGATHER ALLGATHERV ALLTOALL ALLTOALLV ALLTOALLW
                REDUCE_SCATTER REDUCE_SCATTER_BLOCK SCAN EXSCAN)
  list(TRANSFORM with_data APPEND =staged OUTPUT_VARIABLE all_staged)
  list(TRANSFORM with_data APPEND =host OUTPUT_VARIABLE all_host)
  add_job(${host} staged_in_tiny_chunks 3 SUITES ${results} SETTINGS CHUNK=64 ${all_staged}
          OPTIONS --largest=10000 --seed=6)
  add_job(${host} sliced_in_tiny_chunks 3 SUITES ${results} Barrier
          SETTINGS CHUNK=64 REDUCE=sliced ALLREDUCE=sliced BARRIER=dissemination OPTIONS --largest=10000 --seed=7)

  add_job(${host} progress_2 2 SUITES Progress Fallback)
  add_job(${host} progress_3 3 SUITES Progress Fallback)
  add_job(${host} threads 2 SUITES Threads OPTIONS --threads)
  set(p2p Messages Probes Requests Neighbours Nonblocking Traffic)
  add_job(${host} nonblocking 3 SUITES Nonblocking SETTINGS P2P=off)
  add_job(${host} nonblocking_memory 2 SUITES NonblockingMemory)
  add_job(${host} full_heap 2 SUITES FullHeap SETTINGS SHARED_HEAP=on)
  add_job(${host} p2p_2 2 SUITES ${p2p})
  add_job(${host} p2p_3 3 SUITES ${p2p} SETTINGS CMA=off STORES=streaming)
  add_job(${host} p2p_heap 2 SUITES ${p2p} SETTINGS SHARED_HEAP=on)
  add_job(${host} p2p_threads 2 SUITES ${p2p} MessageThreads OPTIONS --threads)
  add_job(${host} results_nonblocking 3 SUITES Collectives Datatypes OPTIONS --form=nonblocking --largest=40000)
  if(host MATCHES "^mpich")
    add_job(${host} results_persistent 2 SUITES Collectives OPTIONS --form=persistent --largest=40000)
  endif()
  add_job(${host} checked 3 SUITES Collectives Datatypes UserOperators Random Division SETTINGS CHECK=on
          OPTIONS --largest=10000 --seed=8)
  add_job(${host} checked_threads 2 SUITES Threads MessageThreads SETTINGS CHECK=on OPTIONS --threads)
  add_job(${host} checked_messages 2 SUITES ${p2p} SETTINGS CHECK=on)
  add_job(${host} profiled 2 SUITES Collectives Datatypes Division Errors Fallback ${p2p}
          SETTINGS PROFILE=/dev/null OPTIONS --largest=10000 --seed=9)
  add_job(${host} allreduce_off 2 SUITES SwitchedOff SETTINGS ALLREDUCE=host)
  add_job(${host} all_off 2 SUITES SwitchedOff SETTINGS BARRIER=host ${all_host})
  add_job(${host} small_arena 3 SUITES SmallArena SETTINGS ARENA=2M)
  # The rest needs other programs, or measures memory.
  if(TUTTI_BINDING_ONLY)
    return()
  endif()
  add_job(${host} resources 2 SUITES Resources)
  # Intel MPI's shared-memory collectives abort once they have run on some 500 live communicators, also without Tutti.
  set_property(TEST mpi.${host}.resources APPEND PROPERTY ENVIRONMENT I_MPI_COLL_INTRANODE=pt2pt)
  add_job(${host} flood 2 SUITES Flood)
  add_job(${host} shared_memory 2 SUITES SharedMemory)
  add_job(${host} huge 2 SUITES Huge)
  set_tests_properties(mpi.${host}.huge PROPERTIES RUN_SERIAL TRUE)

  foreach(topic algorithms callers check confinement deadlocks debugging fault_tolerance fortran lifetime mismatch
                other_builds p2p profile races regions services settings status tuning)
    add_pytest(${host}.${topic} 2 test_${topic}.py --mpiexec=${TUTTI_${host}_MPIEXEC} --programs=${directory})
  endforeach()
  if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64"
     AND host IN_LIST TUTTI_HOSTS)
    add_pytest(${host}.instructions 1 test_instructions.py --mpiexec=${TUTTI_${host}_MPIEXEC} --programs=${directory}
               --double=${TUTTI_DOUBLE_DIR})
  endif()
  if(TARGET cuda)
    add_pytest(${host}.gpu 2 test_gpu.py --mpiexec=${TUTTI_${host}_MPIEXEC} --programs=${directory}
               --double=${TUTTI_DOUBLE_DIR})
  endif()
  # These and the cluster's mostly sleep.
  set_tests_properties(mpi.${host}.check mpi.${host}.confinement mpi.${host}.deadlocks PROPERTIES PROCESSORS 1)
  # The cluster knows the launchers of these.
  if(host STREQUAL "mpich")
    add_pytest(${host}.cluster 2 test_cluster.py --mpiexec=${TUTTI_${host}_MPIEXEC} --programs=${directory} -k jobs_end)
  endif()
  if(host MATCHES "^(openmpi|mpich5)$")
    foreach(topic cluster slow_links)
      add_pytest(${host}.${topic} 1 test_${topic}.py --mpiexec=${TUTTI_${host}_MPIEXEC} --programs=${directory})
    endforeach()
  endif()
endfunction()

add_custom_target(mpi_tests ALL)
if(NOT TUTTI_BINDING_ONLY)
  add_pytest(libraries 1 test_libraries.py)
endif()
# The soak knows the launchers by Debian's names.
if(TUTTI_openmpi_MPIEXEC MATCHES "mpiexec[.]openmpi$" AND NOT TUTTI_BINDING_ONLY)
  add_launched_test(soak 2 ${python} ${PROJECT_SOURCE_DIR}/scripts/soak.py ${PROJECT_BINARY_DIR} --calls=150000 --job-calls=75000)
endif()
set(test_hosts ${TUTTI_HOSTS})
if(TUTTI_MORE_HOSTS)
  include(more_hosts.cmake)
endif()
foreach(host IN LISTS test_hosts)
  if(TUTTI_${host}_MPIEXEC)
    add_programs(${host} ${CMAKE_CURRENT_BINARY_DIR}/${host})
    add_fortran_programs(${host} ${CMAKE_CURRENT_BINARY_DIR}/${host})
    add_jobs(${host} ${CMAKE_CURRENT_BINARY_DIR}/${host})
  endif()
endforeach()
