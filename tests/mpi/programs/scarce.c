// A library that leaves a process short of descriptors or of address space as soon as the host has started, so that
// the limit meets Tutti and not the host. SPARE_DESCRIPTORS and SPARE_MEBIBYTES say what remains.

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "job.h"
#include "support/below_tutti.h"

static void leave_descriptors(int spare) {
  enum { most = 256 };
  const struct rlimit limit = {most, most};
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) abort();
  int opened[most];
  int count = 0;
  while ((opened[count] = open("/dev/null", O_RDONLY)) >= 0) ++count;
  while (spare-- > 0 && count > 0) close(opened[--count]);
}

static void leave_addresses(long spare_mebibytes) {
  // As some hosts do, so that what is left is a small part of the limit.
  if (mmap(NULL, (size_t)8 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) abort();
  char text[64] = "";
  const int file = open("/proc/self/statm", O_RDONLY);
  if (read(file, text, sizeof text - 1) <= 0) abort();
  close(file);
  const rlim_t bytes = atol(text) * sysconf(_SC_PAGESIZE) + (spare_mebibytes << 20);
  const struct rlimit limit = {bytes, bytes};
  if (setrlimit(RLIMIT_AS, &limit) != 0) abort();
}

static int (*native_init)(int*, char***);

static int init_and_limit(int* argc, char*** argv) {
  const int code = native_init(argc, argv);
  // Hosts connect their ranks and map their buffers on first use.
  static int terms[1000];
  for (int round = 0; round < 100; ++round) PMPI_Allreduce(MPI_IN_PLACE, terms, 1000, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const char* descriptors = getenv("SPARE_DESCRIPTORS");
  const char* mebibytes = getenv("SPARE_MEBIBYTES");
  if (descriptors != NULL) leave_descriptors(atoi(descriptors));
  if (mebibytes != NULL) leave_addresses(atol(mebibytes));
  return code;
}

__attribute__((constructor)) static void intercept(void) {
  *(void**)&native_init = replace_native("PMPI_Init", init_and_limit);
}
