find_package(GTest REQUIRED)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
# Optimizing the tests' own code further takes longer than it saves.
add_compile_options($<$<CONFIG:Release>:-O1>)

# They run on one thread.
if(NOT TUTTI_SANITIZE STREQUAL "thread")
  add_subdirectory(kernels)
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS base/*.cpp group/*.cpp memory/*.cpp model/*.cpp coll/*.cpp p2p/*.cpp profile/*.cpp progress/*.cpp
     regions/*.cpp schedule/*.cpp topology/*.cpp support/*.cpp)
add_executable(engine_test ${engine_sources})
# Each rank of these has its part to itself.
if(NOT TUTTI_SANITIZE STREQUAL "thread" AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  target_sources(engine_test PRIVATE transport/compression_test.cpp transport/multicast_test.cpp transport/reduction_server_test.cpp)
  target_link_libraries(engine_test PRIVATE tutti_links)
endif()
target_link_libraries(engine_test PRIVATE tutti_group tutti_profile tutti_regions GTest::gmock_main rapidcheck)
target_compile_definitions(engine_test PRIVATE TUTTI_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/formats")
set(random_programs 200)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  # qemu-user ignores most of madvise, and limits on the address space.
  set(unemulated HeapFork.* HeapTest.CapacityRespects* HeapTest.FreedMemoryReturns* HeapTest.PagesThatCannotGoBack*
                 HeapTest.StaysOutOfCoreDumps HeapTest.ThreadsUseItWhilePagesGoBack)
  list(JOIN unemulated ":" unemulated)
  # It also never frees its record of a mapping, so the tests that fork many ranks need a fresh process. So do
  # those that would fork after the shared heap has been used.
  set(engine_options --gtest_filter=-${unemulated}:NodeMap.*:Algorithms.*InSeparateProcesses:Catalogue.*Thousands*)
  add_test(NAME processes COMMAND engine_test --gtest_filter=Algorithms.*InSeparateProcesses)
  add_test(NAME node_map COMMAND engine_test --gtest_filter=NodeMap.*)
elseif(TUTTI_SANITIZE STREQUAL "thread")
  # Those with the most ranks or bytes would take a quarter of an hour, and it sees no race within one thread or between
  # processes.
  set(slow ManyCore.* ManyRanks/* UpTo17Ranks/*/1? *RoundTheStage Direct.OneRankWithOrdinary* Task.RanksThatTakeTurns*
           *InSeparateProcesses RendezvousTest.EitherSide* Verifier.* Catalogue.* Levels.*)
  list(JOIN slow ":" slow)
  set(engine_options --gtest_filter=-${slow})
  set(random_programs 40)
elseif(TUTTI_SANITIZE)
  # These only count, on up to 384 threads or 4,096 nodes, and would take minutes.
  set(engine_options --gtest_filter=-ManyCore.*LogP:Catalogue.*Thousands*)
  set(random_programs 60)
else()
  # It takes one processor, so it can run beside other tests.
  set(engine_options --gtest_filter=-Catalogue.*)
  add_test(NAME catalogue COMMAND engine_test --gtest_filter=Catalogue.*)
endif()
add_test(NAME engine COMMAND engine_test ${engine_options})
# The quick tier leaves out the cases with the most ranks.
set(slow ManyCore.* ManyRanks/* UpTo17Ranks/*/1? Catalogue.* *InSeparateProcesses HeapFork.*)
list(JOIN slow ":" slow)
add_test(NAME quick.engine CONFIGURATIONS quick COMMAND engine_test --gtest_filter=-${slow})
set_tests_properties(quick.engine PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=10 noshrink=1")
set_tests_properties(engine PROPERTIES TIMEOUT 600 PROCESSORS 2
                     ENVIRONMENT "RC_PARAMS=seed=1 max_success=${random_programs} noshrink=1")

if(NOT TUTTI_ENGINE_ONLY)
  # The first python3 on the PATH is often not the one that the system's pytest belongs to.
  find_program(python_on_path python3 NO_CACHE)
  set(python "")
  foreach(candidate ${python_on_path} /usr/bin/python3)
    execute_process(COMMAND ${candidate} -c "import pytest" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(python ${candidate})
    endif()
  endforeach()
  if(NOT python)
    message(FATAL_ERROR "The tests need pytest: install python3-pytest")
  endif()

  set(TUTTI_DOUBLE_DIR ${CMAKE_CURRENT_BINARY_DIR}/gpu/double)
  add_subdirectory(gpu)
  add_subdirectory(mpi)
  if(NOT TUTTI_BINDING_ONLY)
    add_subdirectory(tools)
    add_subdirectory(allocator)
  endif()
endif()
