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
find_path(TUTTI_HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
tutti_layer(topology tutti_base ${CMAKE_DL_LIBS})
target_include_directories(tutti_topology SYSTEM PRIVATE ${TUTTI_HWLOC_INCLUDE_DIR})
tutti_layer(schedule tutti_base)
# GCC takes a coroutine's frame for a public class.
target_compile_options(tutti_schedule PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
tutti_layer(model tutti_schedule)
tutti_layer(net tutti_model tutti_kernels)
tutti_layer(node tutti_model tutti_kernels tutti_memory tutti_topology)
tutti_layer(team tutti_node tutti_net)
tutti_layer(check tutti_kernels)
tutti_layer(profile tutti_base)
find_package(nlohmann_json REQUIRED)
target_link_libraries(tutti_profile PRIVATE nlohmann_json::nlohmann_json)
# Nothing in it is hot, and its library is slow to optimize.
set_source_files_properties(profile/file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1
                                                        HEADER_FILE_ONLY ${TUTTI_ENGINE_ONLY})
