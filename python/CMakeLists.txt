# What `pip install .` adds to the command: the PyTorch backend. Either is left out where its needs are missing.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

# It must fit the PyTorch that it will run with. pip hides that from a build through these variables.
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
          ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/find_torch.py
  OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/torch.cmake RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "The PyTorch of this environment cannot be imported; see the error above")
endif()
include(${CMAKE_CURRENT_BINARY_DIR}/torch.cmake)
if(WHY_NO_BACKEND AND TUTTI_ENGINE_ONLY)
  message(FATAL_ERROR "There is nothing to build. The PyTorch backend is left out, since ${WHY_NO_BACKEND}. The command "
                      "needs these:\n${TUTTI_MISSING}")
endif()

# The name `tutti` on PyPI is another project's, so the advice names the folder.
set(REINSTALL "run `pip install --force-reinstall --no-deps --no-cache-dir .` in Tutti's source folder")
configure_file(built_for.py.in tutti/_built_for.py @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tutti/_built_for.py DESTINATION tutti)
if(TUTTI_MISSING)
  configure_file(no_command.in no_command @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/no_command DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tutti)
endif()
if(WHY_NO_BACKEND)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(_native MODULE WITH_SOABI ${sources} ${PROJECT_SOURCE_DIR}/src/mpi/wire/site_mpi.cpp)
target_include_directories(_native SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
target_link_directories(_native PRIVATE ${TORCH_LIBRARY_DIRS})
target_link_libraries(_native PRIVATE tutti_group c10 torch torch_cpu torch_python)
# The engine does the work, and PyTorch's headers are slow to optimize. `import torch` loads its libraries first.
target_compile_options(_native PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(_native PROPERTIES SKIP_BUILD_RPATH ON)

install(TARGETS _native DESTINATION tutti)
