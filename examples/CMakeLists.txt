# The examples are plain MPI programs: they neither include nor link anything of Tutti's.
set(demo_host "")
foreach(host IN LISTS TUTTI_HOSTS)
  add_executable(diffusion_${host} diffusion.cpp)
  target_link_libraries(diffusion_${host} PRIVATE tutti::${host})
  set_target_properties(diffusion_${host} PROPERTIES OUTPUT_NAME diffusion-${host})
  if(TUTTI_${host}_MPIEXEC AND NOT demo_host)
    set(demo_host ${host})
  endif()
endforeach()

if(demo_host)
  add_custom_target(demo
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo $<TARGET_FILE:tutti> ${TUTTI_${demo_host}_MPIEXEC}
            $<TARGET_FILE:diffusion_${demo_host}>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Running the demo" USES_TERMINAL VERBATIM)
  # The demo ends by suggesting `tutti bench`, so everything is built.
  add_dependencies(demo tutti_preload)
  foreach(host IN LISTS TUTTI_HOSTS)
    add_dependencies(demo tutti_face_${host} tutti_bench_${host})
  endforeach()
endif()
