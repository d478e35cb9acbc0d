! Rank 1 gives a reduction another operator than the others. With an argument, the call is nonblocking.
program mistake
#if defined(BINDING_f08)
  use mpi_f08
  implicit none
  type(MPI_Op) :: op
  type(MPI_Request) :: request
#elif defined(BINDING_mpi)
  use mpi
  implicit none
  integer :: op, request
#else
  implicit none
  include 'mpif.h'
  integer :: op, request
#endif
  integer :: rank, total, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  op = MPI_SUM
  if (rank == 1) op = MPI_MAX
  if (command_argument_count() == 0) then
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, error) ! blocking
  else
    call MPI_Iallreduce(rank, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, request, error) ! nonblocking
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end if
  call MPI_Finalize(error)
end program
