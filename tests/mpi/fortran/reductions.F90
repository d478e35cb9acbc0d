#include "binding.inc"

! The reductions, Fortran's own types and an operator written in Fortran.
module reductions
  use harness
  implicit none
  private
  public :: check_each_reduction, check_fortran_types, check_quad_precision, check_user_operator

contains

  subroutine check_each_reduction()
    integer :: terms(ranks), sums(ranks), expected(ranks), ones(ranks), mine, i

    terms = [((me + 1) * i, i=1, ranks)]
    expected = [(triangle(ranks) * i, i=1, ranks)]
    ones = 1

    sums = terms
    if (me == 0) then
      call MPI_Reduce(MPI_IN_PLACE, sums, ranks, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, status)
    else
      call MPI_Reduce(terms, sums, ranks, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, status)
    end if
    call expect(me /= 0 .or. all(sums == expected), 'Reduce in place')

    sums = terms
    call MPI_Allreduce(MPI_IN_PLACE, sums, ranks, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(all(sums == expected), 'Allreduce in place')

    sums = terms
    call MPI_Reduce_scatter(MPI_IN_PLACE, sums, ones, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(sums(1) == expected(me + 1), 'Reduce_scatter in place')

    call MPI_Reduce_scatter_block(terms, mine, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(mine == expected(me + 1), 'Reduce_scatter_block')

    mine = me + 1
    call MPI_Scan(MPI_IN_PLACE, mine, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(mine == triangle(me + 1), 'Scan in place')

    call MPI_Exscan(terms, mine, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(me == 0 .or. mine == triangle(me), 'Exscan')
  end subroutine

  subroutine check_fortran_types()
    logical :: flags(3), results(3)
    complex :: turn
    double precision :: located(2, 2), large(8000)
    integer :: i

    flags = [.true., me == 0, .false.]
    call MPI_Allreduce(flags, results, 3, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, status)
    call expect(all(results .eqv. [.true., ranks == 1, .false.]), 'LAND on LOGICAL')
    call MPI_Allreduce(flags, results, 3, MPI_LOGICAL, MPI_LXOR, MPI_COMM_WORLD, status)
    call expect(all(results .eqv. [mod(ranks, 2) == 1, .true., .false.]), 'LXOR on LOGICAL')

    turn = (1, 1)
    call MPI_Allreduce(MPI_IN_PLACE, turn, 1, MPI_COMPLEX, MPI_PROD, MPI_COMM_WORLD, status)
    call expect(turn == (1, 1)**ranks, 'PROD on COMPLEX')

    located(:, 1) = [dble(me), dble(me)]
    located(:, 2) = [3d0, dble(ranks - me)]
    call MPI_Allreduce(MPI_IN_PLACE, located, 2, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, status)
    call expect(all(located(:, 1) == ranks - 1) .and. all(located(:, 2) == [3, 1]), 'MAXLOC on 2DOUBLE_PRECISION')

    large = [(i * (me + 1), i=1, size(large))]
    call MPI_Allreduce(MPI_IN_PLACE, large, size(large), MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(all(large == [(i * triangle(ranks), i=1, size(large))]), 'SUM on DOUBLE_PRECISION')
  end subroutine

  ! The small part is lost in any format narrower than binary128.
  subroutine check_quad_precision()
    real(16), parameter :: small = 2.0_16**(-100)
    real(16) :: total

    total = 1 + small * (me + 1)
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_REAL16, MPI_SUM, MPI_COMM_WORLD, status)
    call expect(total == ranks + small * triangle(ranks), 'SUM on REAL16')
  end subroutine

  subroutine check_user_operator()
    integer :: numbers(2, 700), expected, i
    HANDLE(MPI_Op) :: op

    numbers(1, :) = me + 1
    numbers(2, :) = 10
    expected = sum([(i * 10**(ranks - i), i=1, ranks)])
    call MPI_Op_create(append_digits, .false., op, status)
    call MPI_Allreduce(MPI_IN_PLACE, numbers, size(numbers, 2), MPI_2INTEGER, op, MPI_COMM_WORLD, status)
    call expect(all(numbers(1, :) == expected), 'a user operator')
    call MPI_Op_free(op, status)
  end subroutine

  ! An element is a decimal number and the power of ten above it. The result spells the ranks in their order.
#ifdef BINDING_f08
  subroutine append_digits(left_address, right_address, count, datatype)
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
    type(c_ptr), value :: left_address, right_address
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:, :), right(:, :)

    call c_f_pointer(left_address, left, [2, count])
    call c_f_pointer(right_address, right, [2, count])
#else
  subroutine append_digits(left, right, count, datatype)
    integer :: count, datatype
    integer :: left(2, count), right(2, count)

#endif
    if (datatype /= MPI_2INTEGER) error stop 'FAILED: the user function did not get the Fortran handle of its datatype'
    right(1, :) = left(1, :) * right(2, :) + right(1, :)
    right(2, :) = left(2, :) * right(2, :)
  end subroutine

end module
