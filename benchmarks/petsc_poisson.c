// Solves Poisson's equation on a cube with PETSc's conjugate gradients. usage: petsc_poisson SIDE ROUNDS
#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode assemble(DM grid, PetscInt side, Mat matrix) {
  DMDALocalInfo own;
  PetscCall(DMDAGetLocalInfo(grid, &own));
  for (PetscInt point = 0; point < own.xm * own.ym * own.zm; ++point) {
    const MatStencil row = {
        .i = own.xs + point % own.xm, .j = own.ys + point / own.xm % own.ym, .k = own.zs + point / own.xm / own.ym};
    MatStencil columns[7] = {row};
    const PetscScalar values[7] = {6, -1, -1, -1, -1, -1, -1};
    PetscInt count = 1;
    for (int way = 0; way < 6; ++way) {
      MatStencil* next = &columns[count];
      *next = row;
      PetscInt* along = way < 2 ? &next->i : way < 4 ? &next->j : &next->k;
      *along += way % 2 == 0 ? -1 : 1;
      count += *along >= 0 && *along < side;
    }
    PetscCall(MatSetValuesStencil(matrix, 1, &row, count, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
}

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(NULL, NULL, NULL, NULL));
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  const PetscInt side = atoi(argv[1]);
  DM grid;
  Mat matrix;
  Vec source, solution;
  KSP solver;
  PC preconditioner;
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR,
                         side, side, side, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &matrix));
  PetscCall(assemble(grid, side, matrix));
  PetscCall(DMCreateGlobalVector(grid, &source));
  PetscCall(VecDuplicate(source, &solution));
  PetscCall(VecSet(source, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, matrix, matrix));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  PetscCall(KSPSetTolerances(solver, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  for (int round = atoi(argv[2]); round > 0; --round) PetscCall(KSPSolve(solver, source, solution));
  PetscReal norm = 0;
  PetscCall(VecNorm(solution, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "result %.12g\n", (double)norm));
  return PetscFinalize();
}
