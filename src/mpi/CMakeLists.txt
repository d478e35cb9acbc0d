# These libraries bring no C++ runtime, export only what exports.map names, never link to an MPI, and destroy nothing at
# exit.
function(tutti_quiet_library target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/mpi/preload/no_destructors.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--wrap=__cxa_atexit
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/mpi/exports.map,--gc-sections,--as-needed,-z,defs)
endfunction()

# It runs while CMake does, so that the linters find its output without a build.
set(generator ${PROJECT_SOURCE_DIR}/scripts/generate_bindings.py ${CMAKE_CURRENT_SOURCE_DIR}/functions.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator})
execute_process(COMMAND ${Python3_EXECUTABLE} ${generator} ${PROJECT_BINARY_DIR}/generated COMMAND_ERROR_IS_FATAL ANY)

add_library(tutti_preload SHARED preload/entry_points.cpp preload/interface.cpp preload/link.cpp preload/open_binding.cpp)
# An entry point must jump and not call, in any build, or the binding would not see its caller's return address. And
# this library runs before a sanitizer has started.
target_compile_options(tutti_preload PRIVATE -fno-exceptions -fno-rtti -O2 -fno-sanitize=all)
target_link_options(tutti_preload PRIVATE -fno-sanitize=all)
set_target_properties(tutti_preload PROPERTIES OUTPUT_NAME tutti LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR})
tutti_quiet_library(tutti_preload)
target_include_directories(tutti_preload INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# The binding, with all that stands between it and the engine. It is the same for all ABIs.
set(folders binding call runtime serve ../native ../stand_in ../check/observer ../gpu/staging ../profile/observer)
list(TRANSFORM folders APPEND /*.cpp)
file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS ${folders})
add_library(tutti_binding OBJECT ${binding_sources})
target_include_directories(tutti_binding PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(tutti_binding PUBLIC tutti_coll tutti_check tutti_gpu tutti_links tutti_profile tutti_regions)
target_compile_definitions(tutti_binding PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
# A wide load of fields that were just stored one by one stalls until all earlier stores have left the core.
target_compile_options(tutti_binding PRIVATE -fno-tree-slp-vectorize)
# A call's structures are too short for a string instruction to clear them quickly.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(tutti_binding PRIVATE -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign)
endif()
# Their fast paths inline all that they can see.
set_source_files_properties(binding/routes.cpp binding/message_routes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(tutti::abi_headers INTERFACE IMPORTED)
target_include_directories(tutti::abi_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/abi)

set(abis ${TUTTI_HOSTS})
if(NOT TUTTI_BINDING_ONLY)
  list(APPEND abis abi)
endif()
foreach(abi IN LISTS abis)
  add_library(tutti_binding_${abi} MODULE abi/describe_abi.cpp abi/predefined_types.cpp)
  target_link_libraries(tutti_binding_${abi} PRIVATE tutti_binding tutti::${abi}_headers)
  set_target_properties(tutti_binding_${abi} PROPERTIES OUTPUT_NAME tutti-${abi}
                                                        LIBRARY_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
  tutti_quiet_library(tutti_binding_${abi})
endforeach()
