# The PyTorch backend, as `pip install .` builds it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# It must fit the PyTorch that it will run with. pip hides that from a build through these variables.
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
          ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/find_torch.py
  OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/torch.cmake RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "Install PyTorch into this environment first. With another installer than pip, also turn its "
                      "build isolation off.")
endif()
include(${CMAKE_CURRENT_BINARY_DIR}/torch.cmake)
configure_file(built_for.py.in tutti/_built_for.py @ONLY)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(_native MODULE WITH_SOABI ${sources} ${PROJECT_SOURCE_DIR}/src/mpi/wire/site_mpi.cpp)
target_include_directories(_native SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
target_link_directories(_native PRIVATE ${TORCH_LIBRARY_DIRS})
target_link_libraries(_native PRIVATE tutti_group c10 torch torch_cpu torch_python)
# The engine does the work, and PyTorch's headers are slow to optimize. `import torch` loads its libraries first.
target_compile_options(_native PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(_native PROPERTIES SKIP_BUILD_RPATH ON)

install(TARGETS _native DESTINATION tutti)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tutti/_built_for.py DESTINATION tutti)
