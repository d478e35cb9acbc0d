# Not built by default: `cmake --build build --target benchmarks`.
add_custom_target(benchmarks)

foreach(host IN LISTS TUTTI_HOSTS)
  foreach(program communicators compression footprint isolated late_rank line_exchange matching message_memory messages
                  nonblocking profile_cost start_and_stop tuning waiting)
    add_executable(${program}_${host} EXCLUDE_FROM_ALL ${program}.cpp)
    target_link_libraries(${program}_${host} PRIVATE tutti_base tutti::${host})
    add_dependencies(benchmarks ${program}_${host})
  endforeach()
  target_link_libraries(tuning_${host} PRIVATE tutti_lab_${host})
endforeach()

if(mpich IN_LIST TUTTI_HOSTS)
  add_executable(large_job EXCLUDE_FROM_ALL large_job.cpp)
  target_include_directories(large_job PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(large_job PRIVATE tutti::mpich ${CMAKE_DL_LIBS})
  add_dependencies(benchmarks large_job)
endif()

add_library(throttled MODULE EXCLUDE_FROM_ALL throttled.c)
add_dependencies(benchmarks throttled)

add_executable(block_order EXCLUDE_FROM_ALL block_order.cpp)
target_link_libraries(block_order PRIVATE tutti_topology tutti_kernels)
add_dependencies(benchmarks block_order)

add_executable(gpu_pack EXCLUDE_FROM_ALL gpu_pack.cpp)
target_link_libraries(gpu_pack PRIVATE tutti_gpu)
add_dependencies(benchmarks gpu_pack)

# Drivers for two libraries, where those are installed. Debian builds both for Open MPI.
find_package(PkgConfig)
find_library(TUTTI_FFTW_MPI fftw3_mpi)
if(TUTTI_FFTW_MPI AND openmpi IN_LIST TUTTI_HOSTS)
  add_executable(fftw_transform EXCLUDE_FROM_ALL fftw_transform.c)
  target_link_libraries(fftw_transform PRIVATE ${TUTTI_FFTW_MPI} fftw3 tutti::openmpi)
  add_dependencies(benchmarks fftw_transform)
endif()
if(PkgConfig_FOUND)
  pkg_check_modules(petsc QUIET IMPORTED_TARGET PETSc)
endif()
if(petsc_FOUND AND openmpi IN_LIST TUTTI_HOSTS)
  add_executable(petsc_poisson EXCLUDE_FROM_ALL petsc_poisson.c)
  target_link_libraries(petsc_poisson PRIVATE PkgConfig::petsc tutti::openmpi)
  add_dependencies(benchmarks petsc_poisson)
endif()
