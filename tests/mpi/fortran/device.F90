#include "binding.inc"

! Device memory in calls whose counts, types, statuses and requests Tutti has to replace. It needs two ranks.
program device
  use, intrinsic :: iso_c_binding
  use harness
  implicit none

  interface
    integer(c_int) function cuInit(flags) bind(c, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function set_current(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function device_allocate(address, bytes) bind(c, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
  end interface

  type(c_ptr) :: context, address
  integer, pointer, contiguous, asynchronous :: remote(:)
  integer, asynchronous, volatile :: near(8)
  integer :: i
  HANDLE(MPI_Datatype) :: spaced
  HANDLE(MPI_Request) :: request

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, status)
  if (cuInit(0) /= 0) error stop
  if (retain(context, 0) /= 0) error stop
  if (set_current(context) /= 0) error stop
  if (device_allocate(address, 64_c_size_t) /= 0) error stop
  call c_f_pointer(address, remote, [16])
  call MPI_Type_vector(4, 1, 2, MPI_INTEGER, spaced, status)
  call MPI_Type_commit(spaced, status)

  near = [(10 * me + i, i = 1, 8)]
  call MPI_Irecv(remote, 2, spaced, 1 - me, 0, MPI_COMM_WORLD, request, status)
  call MPI_Send(near, 8, MPI_INTEGER, 1 - me, 0, MPI_COMM_WORLD, status)
  call MPI_Wait(request, MPI_STATUS_IGNORE, status)
  call MPI_Sendrecv_replace(remote, 2, spaced, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, status)
  call MPI_Alltoallw(remote, [1, 1], [28, 0], [spaced, spaced], near, [4, 4], [0, 16], [MPI_INTEGER, MPI_INTEGER], &
                     MPI_COMM_WORLD, status)
  call expect(all(near == [(4 - 4 * me + i, i = 1, 4), (14 - 4 * me + i, i = 1, 4)]), 'messages and alltoallw')

  call MPI_Allreduce(near, remote, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
  call MPI_Allreduce(MPI_IN_PLACE, remote, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
  call MPI_Allreduce(remote, near, 8, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, status)
  call expect(all(near == [(8 + 4 * i, i = 1, 4), (48 + 4 * i, i = 1, 4)]), 'allreduce')
  call MPI_Finalize(status)
end program
