# The hosts that scripts/install-hosts puts into TUTTI_MORE_HOSTS. They get test programs, and use the bindings that were
# built for Debian's.

# add_host(NAME FOLDER LIBRARY)
macro(add_host name folder library)
  set(prefix ${TUTTI_MORE_HOSTS}/${folder})
  tutti_import_mpi(${name} ${prefix}/include "-L${prefix}/lib;-Wl,-rpath,${prefix}/lib;-l${library}")
  set(TUTTI_${name}_MPIEXEC ${prefix}/bin/mpiexec)
  list(APPEND test_hosts ${name})
endmacro()

foreach(name openmpi5 mpich5 mvapich intel)
  add_host(${name} ${name} mpi)
endforeach()
foreach(name mpich5 intel)
  add_host(${name}_abi ${name} mpi_abi)
  target_compile_definitions(tutti::${name}_abi_headers INTERFACE MPI_ABI)
endforeach()

set(new_gfortran ${TUTTI_MORE_HOSTS}/gfortran/bin/gfortran)
set(TUTTI_openmpi5_MPIFORT env OMPI_FC=gfortran ${TUTTI_MORE_HOSTS}/openmpi5/bin/mpifort)
set(TUTTI_mpich5_MPIFORT env MPICH_FC=${new_gfortran} ${TUTTI_MORE_HOSTS}/mpich5/bin/mpifort
    -Wl,-rpath,${TUTTI_MORE_HOSTS}/mpich5/lib)
set(TUTTI_mvapich_MPIFORT env MPICH_FC=gfortran ${TUTTI_MORE_HOSTS}/mvapich/bin/mpifort)
set(TUTTI_intel_MPIFORT env I_MPI_ROOT=${TUTTI_MORE_HOSTS}/intel ${TUTTI_MORE_HOSTS}/intel/bin/mpif90 -fc=gfortran
    -I${TUTTI_MORE_HOSTS}/intel/include/mpi/gfortran/11.1.0
    -Wl,--no-as-needed)
# Its mpi_f08 module is for Intel's compiler only.
set(intel_bindings mpifh mpi)
