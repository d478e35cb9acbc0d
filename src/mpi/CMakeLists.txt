# These libraries bring no C++ runtime, export only what exports.map names, never link to an MPI, and destroy nothing at
# exit.
function(tutti_quiet_library target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/mpi/no_destructors.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--wrap=__cxa_atexit
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/mpi/exports.map,--gc-sections,--as-needed,-z,defs)
endfunction()

add_library(tutti_preload SHARED preload/entry_points.cpp preload/resolve.cpp)
# An entry point must jump and not call, in any build, or a detour would not see the program's return address.
target_compile_options(tutti_preload PRIVATE -fno-exceptions -fno-rtti -O2)
set_target_properties(tutti_preload PROPERTIES OUTPUT_NAME tutti LIBRARY_OUTPUT_DIRECTORY ${TUTTI_LIB_DIR})
tutti_quiet_library(tutti_preload)

file(GLOB_RECURSE face_sources CONFIGURE_DEPENDS face/*.cpp)
set_source_files_properties(face/bind.cpp face/requests/bind.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(tutti::abi_headers INTERFACE IMPORTED)
target_include_directories(tutti::abi_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/abi)

foreach(host ${TUTTI_HOSTS} abi)
  add_library(tutti_face_${host} MODULE ${face_sources})
  target_link_libraries(tutti_face_${host} PRIVATE tutti_coll tutti_check tutti_gpu tutti_links tutti_profile tutti::${host}_headers)
  target_compile_definitions(tutti_face_${host} PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
  # A wide load of fields that were just stored one by one stalls until all earlier stores have left the core.
  target_compile_options(tutti_face_${host} PRIVATE -fno-tree-slp-vectorize)
  set_target_properties(tutti_face_${host} PROPERTIES OUTPUT_NAME tutti-${host}
                                                      LIBRARY_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR})
  tutti_quiet_library(tutti_face_${host})
endforeach()

option(TUTTI_OPTIMIZE_ABI_FACE "Off saves a tenth of the build's time" ON)
if(NOT TUTTI_OPTIMIZE_ABI_FACE)
  target_compile_options(tutti_face_abi PRIVATE -O0)
endif()
