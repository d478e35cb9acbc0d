# Tests that need a driver run on the double in `double/`, and under `make gpu-check` on a GPU.
add_library(program_memory STATIC program_memory.cpp)
target_link_libraries(program_memory PUBLIC ${CMAKE_DL_LIBS})

if(TUTTI_BINDING_ONLY)
  return()
endif()

add_executable(gpu_test schedule_test.cpp kernels_test.cpp places_test.cpp ../support/verifier.cpp)
target_link_libraries(gpu_test PRIVATE tutti_gpu tutti_schedule program_memory GTest::gtest_main)
add_test(NAME gpu.plans COMMAND gpu_test --gtest_filter=Schedules.*:Places.*)
if(NOT TARGET tutti_cuda)
  return()
endif()

set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${TUTTI_DOUBLE_DIR})
add_library(cuda SHARED double/driver.cpp double/memory.cpp)
add_library(nvidia-ml SHARED double/nvml.cpp)
set_target_properties(cuda nvidia-ml PROPERTIES SOVERSION 1)
target_include_directories(cuda SYSTEM PRIVATE $<TARGET_PROPERTY:tutti_cuda,TOOLKIT_HEADERS>)
target_compile_options(cuda PRIVATE -ffp-contract=off -fno-semantic-interposition)
foreach(target cuda nvidia-ml)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endforeach()

add_test(NAME gpu.kernels COMMAND gpu_test --gtest_filter=-Schedules.*:Places.*)
set_tests_properties(gpu.kernels PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=${TUTTI_DOUBLE_DIR};PLUG_INS=${TUTTI_PRIVATE_DIR}")
