# One static library per layer, holding every source of its folder. A layer links only to layers below it.
function(tutti_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(tutti_${name} STATIC ${sources})
  target_include_directories(tutti_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(tutti_${name} PUBLIC ${ARGN})
endfunction()

tutti_layer(base Threads::Threads)
add_subdirectory(kernels)
tutti_layer(memory tutti_base)
tutti_layer(model tutti_base)
tutti_layer(node tutti_kernels tutti_memory)
tutti_layer(team tutti_node tutti_model)
