#include "binding.inc"

! The job's shape, and the check that ends it on a failure.
module harness
  use, intrinsic :: iso_fortran_env, only: error_unit
  USE_MPI
  implicit none
  INCLUDE_MPI

  integer :: me, ranks
  integer :: status = -1

contains

  ! Checks a call's result, and that the call set its status.
  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds .or. status /= MPI_SUCCESS) then
      write (error_unit, '(a, i0, 3a, i0)') 'FAILED on rank ', me, ': ', what, ', status ', status
      flush (error_unit)
      call MPI_Abort(MPI_COMM_WORLD, 1, status)
    end if
    status = -1
  end subroutine

  ! 1 + 2 + ... + n
  integer function triangle(n)
    integer, intent(in) :: n

    triangle = n * (n + 1) / 2
  end function

end module
