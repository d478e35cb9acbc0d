find_package(GTest REQUIRED)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(kernels)

file(GLOB engine_sources CONFIGURE_DEPENDS base/*.cpp memory/*.cpp node/*.cpp team/*.cpp topology/*.cpp support/*.cpp)
add_executable(engine_test ${engine_sources})
target_link_libraries(engine_test PRIVATE tutti_team GTest::gmock_main rapidcheck)
add_test(NAME engine COMMAND engine_test)
set_tests_properties(engine PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1 max_success=200 noshrink=1")

if(NOT TUTTI_ENGINE_ONLY)
  add_subdirectory(mpi)
  add_subdirectory(tools)
  add_subdirectory(allocator)
endif()
