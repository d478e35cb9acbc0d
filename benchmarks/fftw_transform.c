// FFTW's distributed transform of a cube and its inverse, again and again. usage: fftw_transform SIDE ROUNDS
#include <fftw3-mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  fftw_mpi_init();
  const ptrdiff_t side = atoi(argv[1]);
  ptrdiff_t planes = 0;
  ptrdiff_t first = 0;
  fftw_complex* data = fftw_alloc_complex(fftw_mpi_local_size_3d(side, side, side, MPI_COMM_WORLD, &planes, &first));
  // A measured plan would differ from run to run.
  fftw_plan forward = fftw_mpi_plan_dft_3d(side, side, side, data, data, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_plan backward = fftw_mpi_plan_dft_3d(side, side, side, data, data, MPI_COMM_WORLD, FFTW_BACKWARD, FFTW_ESTIMATE);
  double* values = data[0];
  const ptrdiff_t count = 2 * planes * side * side;
  for (ptrdiff_t i = 0; i < count; ++i) values[i] = (double)((i + first) % 17);

  const double scale = 1.0 / (double)(side * side * side);
  for (int round = atoi(argv[2]); round > 0; --round) {
    fftw_execute(forward);
    fftw_execute(backward);
    for (ptrdiff_t i = 0; i < count; ++i) values[i] *= scale;
  }
  double sum = 0;
  for (ptrdiff_t i = 0; i < count; ++i) sum += values[i] * (double)(i % 5);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (first == 0 && planes > 0) printf("result %.12g\n", sum);
  MPI_Finalize();
}
