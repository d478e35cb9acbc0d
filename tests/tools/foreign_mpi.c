// An MPI of one rank with an ABI of its own, and a program for it.

#include <stdio.h>

// NOLINTBEGIN(readability-identifier-naming)
int MPI_Init(int* argc, char*** argv);
int MPI_Barrier(const char* comm);

#ifdef PROGRAM
int main(int argc, char** argv) { return MPI_Init(&argc, &argv) + MPI_Barrier("world"); }
#else
int PMPI_Init(int* argc, char*** argv) { return argc == NULL || argv == NULL; }
int PMPI_Get_library_version(void) { return 1; }
int PMPI_Type_get_envelope(void) { return 1; }
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }
int MPI_Barrier(const char* comm) { return printf("a barrier on %s\n", comm) < 0; }
#endif
// NOLINTEND(readability-identifier-naming)
