# Tests of the `tutti` command, run as a user would run it.

# The first python3 on the PATH is often not the one that the system's pytest belongs to.
find_program(python_on_path python3 NO_CACHE)
set(python "")
foreach(candidate ${python_on_path} /usr/bin/python3)
  execute_process(COMMAND ${candidate} -c "import pytest" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(python ${candidate})
  endif()
endforeach()
if(NOT python)
  message(FATAL_ERROR "The tests need pytest: install python3-pytest")
endif()

set(hosts "")
foreach(host IN LISTS TUTTI_HOSTS)
  add_executable(witness_${host} witness.cpp)
  target_link_libraries(witness_${host} PRIVATE tutti::${host})
  if(TUTTI_${host}_MPIEXEC)
    list(APPEND hosts --host=${host})
  endif()
endforeach()

add_library(broken_scan MODULE broken_scan.cpp)
add_library(foreign_mpi SHARED foreign_mpi.c)
set_target_properties(foreign_mpi PROPERTIES C_VISIBILITY_PRESET default)
add_executable(foreign_program foreign_mpi.c)
target_compile_definitions(foreign_program PRIVATE PROGRAM)
target_link_libraries(foreign_program PRIVATE foreign_mpi)

set(topics bench choice command_line exec fabrics info installation run scripts)
if(TARGET tutti_analyzer)
  list(APPEND topics check check_rules)
endif()
if(TUTTI_MORE_HOSTS)
  list(APPEND topics more_hosts packages slurm)
endif()
foreach(topic IN LISTS topics)
  add_test(NAME tools.${topic} COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider
           ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py --build=${PROJECT_BINARY_DIR} ${hosts}
           --more-hosts=${TUTTI_MORE_HOSTS})
  set_tests_properties(tools.${topic} PROPERTIES PROCESSORS 2 TIMEOUT 900)
endforeach()
