! MPI_Alloc_mem and MPI_Free_mem in one Fortran binding, mixed with C's. Prints whether `allocate` uses the heap.
program job
  use, intrinsic :: iso_c_binding
#if defined(BINDING_f08)
  use mpi_f08
#elif defined(BINDING_mpi)
  use mpi
#endif
  implicit none
#if defined(BINDING_mpifh)
  include 'mpif.h'
#endif

  interface
    integer(c_int) function in_shared_heap(address) bind(c)
      import
      type(c_ptr), value :: address
    end function
    type(c_ptr) function allocate_in_c(bytes) bind(c)
      import
      integer(c_intptr_t), value :: bytes
    end function
    subroutine free_in_c(block) bind(c)
      import
      type(c_ptr), value :: block
    end subroutine
  end interface

  integer, parameter :: count = 2**20
  integer(MPI_ADDRESS_KIND), parameter :: bytes = 4 * count
  integer, allocatable, target :: array(:)
  integer, pointer, contiguous :: lent(:)
  type(c_ptr) :: first, again
  integer :: error

  allocate(array(count))
  call MPI_Init(error)

  ! The heap gives out the lowest address that fits, so the same one shows that the block was freed.
  first = allocate_in_fortran()
  if (in_shared_heap(first) /= 1) error stop 'not in the heap'
  call free_in_c(first)
  again = allocate_in_c(bytes)
  if (.not. c_associated(first, again)) error stop 'not freed by C'
  call c_f_pointer(again, lent, [count])
  error = -1
  call MPI_Free_mem(lent, error)
  if (error /= MPI_SUCCESS) error stop 'MPI_Free_mem failed'

#if defined(BINDING_f08)
  call MPI_Alloc_mem(bytes, MPI_INFO_NULL, again)
#else
  block
    integer(MPI_ADDRESS_KIND) :: address
    call MPI_Alloc_mem(bytes, MPI_INFO_NULL, address, error)
    again = transfer(address, again)
  end block
#endif
  if (.not. c_associated(first, again)) error stop 'not freed by Fortran'

  array = 7
  call MPI_Allreduce(array, lent, count, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (any(lent /= 7)) error stop 'wrong sum'
#if defined(BINDING_f08)
  call MPI_Free_mem(lent)
#else
  call MPI_Free_mem(lent, error)
#endif
  print '(a, i0)', 'allocate=', in_shared_heap(c_loc(array))
  call MPI_Finalize(error)

contains

  ! With a C_PTR, Open MPI's `use mpi` picks the spelling MPI_Alloc_mem_cptr.
  type(c_ptr) function allocate_in_fortran() result(pointer)
#if defined(BINDING_mpifh) || (defined(BINDING_mpi) && defined(HOST_mpich))
    integer(MPI_ADDRESS_KIND) :: address
    error = -1
    call MPI_Alloc_mem(bytes, MPI_INFO_NULL, address, error)
    pointer = transfer(address, pointer)
#else
    error = -1
    call MPI_Alloc_mem(bytes, MPI_INFO_NULL, pointer, error)
#endif
    if (error /= MPI_SUCCESS) error stop 'MPI_Alloc_mem failed'
  end function

end program
