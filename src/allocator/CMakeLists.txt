# libtutti-heap.so has its own copy of the heap's code, and links as C, which proves that it needs no C++ runtime.
file(GLOB heap_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/memory/heap/*.cpp)
add_library(tutti_allocator SHARED entry_points.cpp start.cpp ${heap_sources})
target_include_directories(tutti_allocator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(tutti_allocator PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(tutti_allocator PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# Binding now keeps the dynamic loader out of a fork's child and its signal handler.
target_link_options(tutti_allocator PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--as-needed,-z,defs,-z,now,-z,nodelete)
set_target_properties(tutti_allocator PROPERTIES OUTPUT_NAME tutti-heap LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR}
                                                 LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
