// An error handler that throws, as the C++ bindings' does, for mistakes in a message and in a collective.

#include <stdexcept>

#include "job.h"

namespace {

void raise(MPI_Comm* /*comm*/, int* /*code*/, ...) { throw std::runtime_error("caught"); }

template <class Call>
void attempt(Call call) try {
  call();
} catch (const std::runtime_error& error) {
  puts(error.what());
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(raise, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  int value = 0;
  attempt([&] { MPI_Send(&value, 1, MPI_INT, size_of(MPI_COMM_WORLD), 0, MPI_COMM_WORLD); });
  attempt([&] { MPI_Bcast(&value, 1, MPI_INT, size_of(MPI_COMM_WORLD), MPI_COMM_WORLD); });
  check_sum(MPI_COMM_WORLD, 1);
  MPI_Finalize();
}
