# The examples are plain MPI programs: they neither include nor link anything of Tutti's.
foreach(host IN LISTS TUTTI_HOSTS)
  add_executable(diffusion_${host} diffusion.cpp)
  target_link_libraries(diffusion_${host} PRIVATE tutti::${host})
  set_target_properties(diffusion_${host} PROPERTIES OUTPUT_NAME diffusion-${host}
                                                     RUNTIME_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
  foreach(example adaptive_mesh fft stencil)
    add_executable(${example}_${host} ${example}.cpp)
    target_link_libraries(${example}_${host} PRIVATE tutti::${host})
  endforeach()
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/scripts/demo ${TUTTI_PRIVATE_DIR}/demo COPYONLY)
