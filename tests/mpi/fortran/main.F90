#include "binding.inc"

! Usage: fortran_BINDING MODE
!   served   calls every collective, and nothing that Tutti hands to the host
!   requests uses messages, probes and nonblocking collectives
!   host     starts with MPI_Init_thread, leaves out what hosts get wrong, and makes an invalid call
program main
  use harness
  use movements
  use reductions
  use requests
  implicit none
  character(16) :: mode
  integer :: provided

  call get_command_argument(1, mode)
  if (mode == 'served') then
    call MPI_Init(status)
  else
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, status)
  end if
  call MPI_Comm_rank(MPI_COMM_WORLD, me, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)

  call MPI_Barrier(MPI_COMM_WORLD, status)
  call expect(.true., 'Barrier')
  if (mode == 'requests') then
    call check_messages()
    call check_probes()
    call check_request_lists()
    call check_persistent_lists()
    call MPI_Finalize(status)
    stop
  end if
  call check_rooted()
  call check_allgathers()
  call check_alltoalls()
  call check_bottom()
  call check_each_reduction()
  call check_fortran_types()
  call check_user_operator()
  call check_reused_communicator_handle()
#ifdef BINDING_f08
  call check_array_section_without_status()
#endif
  if (mode == 'served') then
    call check_quad_precision()
  else
    call check_invalid_root()
  end if
  call MPI_Finalize(status)

contains

  subroutine check_reused_communicator_handle()
    HANDLE(MPI_Comm) :: comm
    integer :: direction, first

    do direction = -1, 1, 2
      call MPI_Comm_split(MPI_COMM_WORLD, 0, direction * me, comm, status)
      first = me
      call MPI_Bcast(first, 1, MPI_INTEGER, 0, comm, status)
      call expect(first == merge(0, ranks - 1, direction > 0), 'Bcast on a split communicator')
      call MPI_Comm_free(comm, status)
      call expect(comm == MPI_COMM_NULL, 'Comm_free')
    end do
  end subroutine

  subroutine check_invalid_root()
    integer :: code, class, number

    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, status)
    call MPI_Bcast(number, 1, MPI_INTEGER, ranks, MPI_COMM_WORLD, code)
    call MPI_Error_class(code, class, status)
    call expect(class == MPI_ERR_ROOT, 'Bcast from an invalid root')
  end subroutine

#ifdef BINDING_f08
  subroutine check_array_section_without_status()
    integer :: numbers(6)

    numbers = me
    call MPI_Bcast(numbers(1:5:2), 3, MPI_INTEGER, ranks - 1, MPI_COMM_WORLD)
    status = MPI_SUCCESS
    call expect(all(numbers(1:5:2) == ranks - 1) .and. all(numbers(2:6:2) == me), 'Bcast of an array section')
  end subroutine
#endif

end program
