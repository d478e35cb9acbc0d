#include "binding.inc"

#ifdef BINDING_f08
#define STATUS_OF(name) type(MPI_Status) :: name
#define STATUSES_OF(name, n) type(MPI_Status) :: name(n)
#define TAG_IN(name) name%MPI_TAG
#define TAG_AT(name, i) name(i)%MPI_TAG
#else
#define STATUS_OF(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES_OF(name, n) integer :: name(MPI_STATUS_SIZE, n)
#define TAG_IN(name) name(MPI_TAG)
#define TAG_AT(name, i) name(MPI_TAG, i)
#endif

! Messages between two ranks, of which each sends 8 large ones, and requests in every kind of call.
module requests
  use harness
  implicit none

  integer, parameter :: n = 20000
  integer, asynchronous, volatile :: out(n), in(n + 1), few, total

contains

  subroutine prepare(round)
    integer, intent(in) :: round
    integer :: i

    out = [(1000 * me + round + i, i = 1, n)]
    in = -1
  end subroutine

  logical function has_come(round)
    integer, intent(in) :: round
    integer :: i

    has_come = all(in(1:n) == [(1000 * (1 - me) + round + i, i = 1, n)]) .and. in(n + 1) == -1
  end function

  subroutine check_messages()
    STATUS_OF(found)
    HANDLE(MPI_Request) :: pair(2)
    HANDLE(MPI_Comm) :: ring
    integer :: count, code

    call prepare(1)
    call MPI_Sendrecv(out, n, MPI_INTEGER, 1 - me, 7, in, n + 1, MPI_INTEGER, 1 - me, MPI_ANY_TAG, MPI_COMM_WORLD, &
                      found, status)
    call MPI_Get_count(found, MPI_INTEGER, count, code)
    call expect(has_come(1) .and. count == n .and. TAG_IN(found) == 7, 'Sendrecv')

    call prepare(2)
    call MPI_Recv_init(in, n, MPI_INTEGER, 1 - me, 0, MPI_COMM_WORLD, pair(1), status)
    call MPI_Send_init(out, n, MPI_INTEGER, 1 - me, 0, MPI_COMM_WORLD, pair(2), status)
    call MPI_Startall(2, pair, status)
    call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE, status)
    call expect(has_come(2) .and. pair(1) /= MPI_REQUEST_NULL, 'persistent requests')
    call MPI_Request_free(pair(1), status)
    call MPI_Request_free(pair(2), status)
    call expect(pair(1) == MPI_REQUEST_NULL .and. pair(2) == MPI_REQUEST_NULL, 'Request_free')

    call prepare(3)
    call MPI_Graph_create(MPI_COMM_WORLD, 2, [1, 2], [1, 0], .false., ring, status)
    call MPI_Neighbor_alltoall(out, n, MPI_INTEGER, in, n, MPI_INTEGER, ring, status)
    call expect(has_come(3), 'Neighbor_alltoall')
    call MPI_Comm_free(ring, status)
  end subroutine

  subroutine check_probes()
    STATUS_OF(found)
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Message) :: message
    integer :: count, code

    call prepare(4)
    call MPI_Isend(out, n, MPI_INTEGER, 1 - me, 4, MPI_COMM_WORLD, request, status)
    call MPI_Probe(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, found, status)
    call MPI_Get_count(found, MPI_INTEGER, count, code)
    call expect(count == n, 'Probe')
    call MPI_Recv(in, n, MPI_INTEGER, 1 - me, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE, status)
    call MPI_Wait(request, MPI_STATUS_IGNORE, status)
    call expect(has_come(4) .and. request == MPI_REQUEST_NULL, 'Recv after Probe')

    call prepare(5)
    call MPI_Isend(out, n, MPI_INTEGER, 1 - me, 5, MPI_COMM_WORLD, request, status)
    call MPI_Mprobe(1 - me, 5, MPI_COMM_WORLD, message, found, status)
    call MPI_Mrecv(in, n, MPI_INTEGER, message, found, status)
    call MPI_Wait(request, MPI_STATUS_IGNORE, status)
    call expect(has_come(5) .and. message == MPI_MESSAGE_NULL .and. TAG_IN(found) == 5, 'Mrecv')
  end subroutine

  ! Open MPI 5's bindings write into the requests of these.
  subroutine check_persistent_lists()
#ifdef HAS_MPI_4
    HANDLE(MPI_Request) :: list(2)
    integer, save :: ones(2) = [1, 1], places(2) = [0, 1]
    integer :: round

    do round = 1, 20
      call prepare(round)
      call MPI_Alltoallv_init(out, ones, places, MPI_INTEGER, in, ones, places, MPI_INTEGER, MPI_COMM_WORLD, &
                              MPI_INFO_NULL, list(1), status)
      call MPI_Reduce_scatter_init(out, total, ones, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, list(2), status)
      call MPI_Startall(2, list, status)
      call MPI_Waitall(2, list, MPI_STATUSES_IGNORE, status)
      call expect(in(2) == 1001 + round + me .and. total == 1002 + 2 * (round + me), 'persistent collectives')
      call MPI_Request_free(list(1), status)
      call MPI_Request_free(list(2), status)
    end do
#endif
  end subroutine

  ! Each list has requests of Tutti's and of the host's.
  subroutine check_request_lists()
    HANDLE(MPI_Request) :: list(6)
    STATUSES_OF(found, 6)
    integer :: way, ended, index, indices(6), seen(6), base
    logical :: flag

    ! MPICH 4.0's mpi_f08 counts from 0.
    call MPI_Irecv(few, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, list(1), status)
    call MPI_Waitany(1, list, base, MPI_STATUS_IGNORE, status)

    do way = 1, 3
      call prepare(way)
      seen = 0
      call MPI_Irecv(in, n, MPI_INTEGER, 1 - me, 11, MPI_COMM_WORLD, list(1), status)
      call MPI_Irecv(few, 1, MPI_INTEGER, 1 - me, 12, MPI_COMM_WORLD, list(2), status)
      call MPI_Isend(out, n, MPI_INTEGER, 1 - me, 11, MPI_COMM_WORLD, list(3), status)
      call MPI_Isend(out, 1, MPI_INTEGER, 1 - me, 12, MPI_COMM_WORLD, list(4), status)
      call MPI_Iallreduce(out, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, list(5), status)
      call MPI_Ibarrier(MPI_COMM_WORLD, list(6), status)
      do while (any(seen == 0))
        if (way == 1) then
          call MPI_Testall(6, list, flag, found, status)
          if (flag .and. TAG_AT(found, 1) == 11 .and. TAG_AT(found, 2) == 12) seen = seen + 1
        else if (way == 2) then
          call MPI_Waitany(6, list, index, MPI_STATUS_IGNORE, status)
          seen(index + 1 - base) = seen(index + 1 - base) + 1
        else
          call MPI_Waitsome(6, list, ended, indices, found, status)
          seen(indices(1:ended) + 1 - base) = seen(indices(1:ended) + 1 - base) + 1
        end if
      end do
      call expect(has_come(way) .and. few == in(1) .and. total == 1002 + 2 * way .and. all(seen == 1), 'a list')
    end do
  end subroutine

end module
