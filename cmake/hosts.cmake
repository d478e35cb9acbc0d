# Finds the MPI families to build for. Each family in TUTTI_HOSTS has
#   tutti::<host>_headers   mpi.h alone
#   tutti::<host>           mpi.h and the library
#   TUTTI_<host>_MPICC, TUTTI_<host>_MPIFORT, TUTTI_<host>_MPIEXEC   its programs (the last two may be missing)
# Set TUTTI_<host>_MPICC to choose an installation.

set(TUTTI_HOSTS "")

function(tutti_import_mpi host includes links)
  add_library(tutti::${host}_headers INTERFACE IMPORTED)
  target_include_directories(tutti::${host}_headers INTERFACE ${includes})
  target_compile_definitions(tutti::${host}_headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  add_library(tutti::${host} INTERFACE IMPORTED)
  target_link_libraries(tutti::${host} INTERFACE tutti::${host}_headers ${links})
endfunction()

function(tutti_find_host host show_flag)
  find_program(TUTTI_${host}_MPICC NAMES mpicc.${host} mpicc)
  if(NOT TUTTI_${host}_MPICC)
    return()
  endif()
  execute_process(COMMAND ${TUTTI_${host}_MPICC} ${show_flag} OUTPUT_VARIABLE shown ERROR_QUIET
                  RESULT_VARIABLE failed)
  separate_arguments(words UNIX_COMMAND "${shown}")
  set(includes ${words})
  list(FILTER includes INCLUDE REGEX "^-I")
  list(TRANSFORM includes REPLACE "^-I" "")
  set(links ${words})
  list(FILTER links INCLUDE REGEX "^(-[Ll]|-Wl,-rpath)")
  find_file(header mpi.h PATHS ${includes} NO_DEFAULT_PATH NO_CACHE)
  if(failed OR NOT header)
    return()
  endif()
  # A plain mpicc may belong to the other family.
  file(STRINGS ${header} open_mpi REGEX "define OPEN_MPI ")
  if((open_mpi AND NOT host STREQUAL "openmpi") OR (NOT open_mpi AND host STREQUAL "openmpi"))
    return()
  endif()

  tutti_import_mpi(${host} "${includes}" "${links}")
  get_filename_component(bin ${TUTTI_${host}_MPICC} DIRECTORY)
  find_program(TUTTI_${host}_MPIFORT NAMES mpifort.${host} mpifort PATHS ${bin} NO_DEFAULT_PATH)
  find_program(TUTTI_${host}_MPIEXEC NAMES mpiexec.${host} mpiexec PATHS ${bin} NO_DEFAULT_PATH)
  set(TUTTI_HOSTS ${TUTTI_HOSTS} ${host} PARENT_SCOPE)
endfunction()

tutti_find_host(openmpi --showme)
tutti_find_host(mpich -show)
if(TUTTI_HOSTS AND TUTTI_BINDING_ONLY)
  list(GET TUTTI_HOSTS 0 TUTTI_HOSTS)
endif()
message(STATUS "Building for: ${TUTTI_HOSTS}")
