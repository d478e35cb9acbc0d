#include "binding.inc"

! The collectives that move data. Rank r contributes r + 1, and sends 100 r + p to rank p.
module movements
  use harness
  implicit none
  private
  public :: check_rooted, check_allgathers, check_alltoalls, check_bottom

contains

  subroutine check_rooted()
    integer :: all_ranks(ranks), ones(ranks), reversed(ranks), expected(ranks), mine, root, i
    character(5) :: word

    root = ranks - 1
    ones = 1
    reversed = [(ranks - i, i=1, ranks)]
    expected = [(i, i=1, ranks)]

    word = merge('tutti', '     ', me == root)
    call MPI_Bcast(word, 5, MPI_CHARACTER, root, MPI_COMM_WORLD, status)
    call expect(word == 'tutti', 'Bcast')

    mine = me + 1
    all_ranks = 0
    call MPI_Gather(mine, 1, MPI_INTEGER, all_ranks, 1, MPI_INTEGER, root, MPI_COMM_WORLD, status)
    call expect(me /= root .or. all(all_ranks == expected), 'Gather')

    all_ranks = mine
    if (me == root) then
      call MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all_ranks, ones, reversed, MPI_INTEGER, root, &
                       MPI_COMM_WORLD, status)
    else
      call MPI_Gatherv(mine, 1, MPI_INTEGER, all_ranks, ones, reversed, MPI_DATATYPE_NULL, root, MPI_COMM_WORLD, status)
    end if
    call expect(me /= root .or. all(all_ranks == reversed + 1), 'Gatherv in place')

    mine = 0
    if (me == root) then
      call MPI_Scatter(expected, 1, MPI_INTEGER, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, root, MPI_COMM_WORLD, status)
    else
      call MPI_Scatter(expected, -1, MPI_DATATYPE_NULL, mine, 1, MPI_INTEGER, root, MPI_COMM_WORLD, status)
    end if
    call expect(me == root .or. mine == me + 1, 'Scatter in place')

    call MPI_Scatterv(expected, ones, reversed, MPI_INTEGER, mine, 1, MPI_INTEGER, root, MPI_COMM_WORLD, status)
    call expect(mine == ranks - me, 'Scatterv')
  end subroutine

  subroutine check_allgathers()
    integer :: all_ranks(ranks), ones(ranks), reversed(ranks), mine, i

    ones = 1
    reversed = [(ranks - i, i=1, ranks)]
    mine = me + 1

    all_ranks = mine
    call MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all_ranks, 1, MPI_INTEGER, MPI_COMM_WORLD, status)
    call expect(all(all_ranks == [(i, i=1, ranks)]), 'Allgather in place')

    call MPI_Allgatherv(mine, 1, MPI_INTEGER, all_ranks, ones, reversed, MPI_INTEGER, MPI_COMM_WORLD, status)
    call expect(all(all_ranks == reversed + 1), 'Allgatherv')
  end subroutine

  subroutine check_alltoalls()
    integer :: sent(ranks), expected(ranks), received(ranks), ones(ranks), reversed(ranks), i
    integer :: pairs(2, ranks), spaced(3, ranks), sent_counts(ranks), sent_offsets(ranks), spaced_offsets(ranks)
    HANDLE(MPI_Datatype) :: sent_types(ranks), spaced_types(ranks), spaced_pair

    sent = [(100 * me + i, i=0, ranks - 1)]
    expected = [(100 * i + me, i=0, ranks - 1)]
    ones = 1
    reversed = [(ranks - i, i=1, ranks)]

    received = sent
    call MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, received, 1, MPI_INTEGER, MPI_COMM_WORLD, status)
    call expect(all(received == expected), 'Alltoall in place')

    call MPI_Alltoallv(sent, ones, [(i, i=0, ranks - 1)], MPI_INTEGER, received, ones, reversed, MPI_INTEGER, &
                       MPI_COMM_WORLD, status)
    call expect(all(received == expected(ranks:1:-1)), 'Alltoallv')

    call MPI_Type_vector(2, 1, 2, MPI_INTEGER, spaced_pair, status)
    call MPI_Type_commit(spaced_pair, status)
    pairs(1, :) = sent
    pairs(2, :) = -sent
    sent_types = MPI_INTEGER
    sent_types(1) = MPI_2INTEGER
    sent_counts = 2
    sent_counts(1) = 1
    sent_offsets = [(8 * i, i=0, ranks - 1)]
    spaced = 7
    spaced_types = spaced_pair
    spaced_offsets = [(12 * i, i=0, ranks - 1)]
    call MPI_Alltoallw(pairs, sent_counts, sent_offsets, sent_types, spaced, ones, spaced_offsets, spaced_types, &
                       MPI_COMM_WORLD, status)
    call expect(all(spaced(1, :) == expected .and. spaced(2, :) == 7 .and. spaced(3, :) == -expected), 'Alltoallw')

    sent_types = MPI_DATATYPE_NULL
    call MPI_Alltoallw(MPI_IN_PLACE, sent_counts, sent_offsets, sent_types, spaced, ones, spaced_offsets, &
                       spaced_types, MPI_COMM_WORLD, status)
    call expect(all(spaced(1, :) == sent .and. spaced(2, :) == 7 .and. spaced(3, :) == -sent), 'Alltoallw in place')
    call MPI_Type_free(spaced_pair, status)
  end subroutine

  subroutine check_bottom()
    integer, volatile :: number
    double precision, volatile :: values(3)
    integer(MPI_ADDRESS_KIND) :: addresses(2)
    HANDLE(MPI_Datatype) :: absolute

    number = 5 + me
    values = 0.5d0 + me
    call MPI_Get_address(number, addresses(1), status)
    call MPI_Get_address(values, addresses(2), status)
    call MPI_Type_create_struct(2, [1, 3], addresses, [MPI_INTEGER, MPI_DOUBLE_PRECISION], absolute, status)
    call MPI_Type_commit(absolute, status)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, status)
    call expect(number == 5 .and. all(values == 0.5d0), 'Bcast from MPI_BOTTOM')
    call MPI_Type_free(absolute, status)
  end subroutine

end module
