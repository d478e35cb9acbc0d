# The program behind `tutti check`, which is left out where Clang's libraries are missing. Its front end is written
# against the interface of Clang 14.
find_program(TUTTI_LLVM_CONFIG NAMES llvm-config-14 llvm-config)
if(TUTTI_LLVM_CONFIG)
  execute_process(COMMAND ${TUTTI_LLVM_CONFIG} --version --includedir --libdir OUTPUT_VARIABLE llvm)
  string(REPLACE "\n" ";" llvm "${llvm}")
  list(POP_FRONT llvm llvm_version llvm_headers llvm_libraries)
  find_library(TUTTI_CLANG_LIBRARY clang-cpp HINTS ${llvm_libraries} NO_DEFAULT_PATH)
  find_library(TUTTI_LLVM_LIBRARY LLVM HINTS ${llvm_libraries} NO_DEFAULT_PATH)
endif()
if(NOT llvm_version MATCHES "^14\\." OR NOT TUTTI_CLANG_LIBRARY OR NOT TUTTI_LLVM_LIBRARY
   OR NOT EXISTS ${llvm_headers}/clang/Analysis/CFG.h)
  message(STATUS "Building without `tutti check`, which needs the libraries of Clang 14")
  return()
endif()

file(GLOB front_end CONFIGURE_DEPENDS clang/*.cpp)
add_library(tutti_front_end OBJECT ${front_end})
target_include_directories(tutti_front_end SYSTEM PRIVATE ${llvm_headers})
target_compile_definitions(tutti_front_end PRIVATE TUTTI_CLANG_RESOURCES="${llvm_libraries}/clang/${llvm_version}")

file(GLOB analysis CONFIGURE_DEPENDS *.cpp)
add_executable(tutti_analyzer ${analysis})
target_compile_definitions(tutti_analyzer PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
target_link_libraries(tutti_analyzer PRIVATE tutti_base tutti_front_end ${TUTTI_CLANG_LIBRARY} ${TUTTI_LLVM_LIBRARY} Threads::Threads
                                             fmt::fmt-header-only nlohmann_json::nlohmann_json)
set_target_properties(tutti_analyzer PROPERTIES OUTPUT_NAME check RUNTIME_OUTPUT_DIRECTORY ${TUTTI_PRIVATE_DIR}
                                                INSTALL_RPATH ${llvm_libraries} UNITY_BUILD_BATCH_SIZE 0)

foreach(target tutti_front_end tutti_analyzer)
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  # Clang's parser takes most of the time.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
