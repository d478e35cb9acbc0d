# The CUDA plug-in. Without a toolkit there is none, and Tutti knows only host memory.
option(TUTTI_CUDA "Build the CUDA plug-in if a toolkit is found" ON)
set(TUTTI_CUDA_ARCHITECTURES "" CACHE STRING
    "GPUs to compile for, or empty for the toolkit's usual ones; others compile the first one's PTX")
if(TUTTI_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT TUTTI_CUDA OR NOT TARGET CUDA::cuda_driver OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "Building without GPU buffers, which need the CUDA toolkit 12 or later")
  return()
endif()

if(NOT TUTTI_CUDA_ARCHITECTURES)
  set(TUTTI_CUDA_ARCHITECTURES 75 80 90)
  if(CUDAToolkit_VERSION VERSION_LESS 13)
    list(PREPEND TUTTI_CUDA_ARCHITECTURES 70)
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND TUTTI_CUDA_ARCHITECTURES 100 120)
  endif()
endif()
list(GET TUTTI_CUDA_ARCHITECTURES 0 oldest)
list(TRANSFORM TUTTI_CUDA_ARCHITECTURES REPLACE ".+" "-gencode=arch=compute_${oldest},code=sm_\\0" OUTPUT_VARIABLE targets)
set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
# A reduction's bits must be the CPU's. Message 20208 is about the mere mention of long double.
add_custom_command(OUTPUT ${image}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++20 --expt-relaxed-constexpr -fmad=false -ftz=false -lineinfo
          -diag-suppress=20208 -Wno-deprecated-gpu-targets -Werror=cross-execution-space-call ${targets}
          -gencode=arch=compute_${oldest},code=compute_${oldest} -I${PROJECT_SOURCE_DIR}/src -MD -MF ${image}.d
          ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${image}
  DEPENDS kernels.cu DEPFILE ${image}.d VERBATIM)

add_library(tutti_cuda MODULE driver.cpp links.cpp mappings.cpp queue.cpp ${image})
set_source_files_properties(queue.cpp PROPERTIES OBJECT_DEPENDS ${image} SKIP_UNITY_BUILD_INCLUSION ON
                                                 COMPILE_DEFINITIONS TUTTI_KERNEL_IMAGE="${image}")
target_link_libraries(tutti_cuda PRIVATE CUDA::cuda_driver ${CMAKE_DL_LIBS})
# It must find the machine's driver, and never the toolkit's stub.
set_target_properties(tutti_cuda PROPERTIES OUTPUT_NAME cuda PREFIX "" SKIP_BUILD_RPATH ON
                                            LIBRARY_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
set_property(TARGET tutti_cuda PROPERTY TOOLKIT_HEADERS ${CUDAToolkit_INCLUDE_DIRS})
tutti_quiet_library(tutti_cuda)
