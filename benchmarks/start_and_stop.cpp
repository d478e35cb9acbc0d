// A job that only starts and stops, for startup.py.
#include <mpi.h>

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Finalize();
}
