// Makes four large all-to-alls on buffers from MPI_Alloc_mem. The argument names what is odd about this rank:
//   nothing, malloc (its buffers are ordinary), no_proc (it may not open other processes' descriptors),
//   no_cma (the kernel refuses it copies between processes), no_cma_later (from the third call on),
//   locked (it locks its memory, and prints how many MiB of shared heaps that has committed).

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "job.h"

static int hides_descriptors;

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  int descriptor = 0;
  // UCX cannot do without such files, and does not ask for O_CLOEXEC.
  if (hides_descriptors && (flags & O_CLOEXEC) != 0 && sscanf(path, "/proc/%*d/fd/%d", &descriptor) == 1) {
    errno = EACCES;
    return -1;
  }
  return openat(AT_FDCWD, path, flags, mode);
}

static void refuse_kernel_copies(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) abort();
}

static long lock_memory(void) {
  if (mlockall(MCL_CURRENT) != 0) return -1;
  FILE* maps = fopen("/proc/self/smaps", "r");
  long total_kib = 0;
  int is_tuttis = 0;
  for (char line[512]; fgets(line, sizeof line, maps) != NULL;) {
    long kib = 0;
    is_tuttis |= strstr(line, "memfd:tutti") != NULL;
    if (!is_tuttis || sscanf(line, "Rss: %ld", &kib) != 1) continue;
    total_kib += kib;
    is_tuttis = 0;
  }
  fclose(maps);
  return total_kib / 1024;
}

int main(int argc, char** argv) {
  enum { count = 50000 };
  const char* oddity = argc > 1 ? argv[1] : "nothing";
  hides_descriptors = strcmp(oddity, "no_proc") == 0;
  if (strcmp(oddity, "no_cma") == 0) refuse_kernel_copies();
  MPI_Init(NULL, NULL);
  const int rank = rank_in(MPI_COMM_WORLD);
  const int total = count * size_of(MPI_COMM_WORLD);
  int* sent = NULL;
  if (strcmp(oddity, "mmap") == 0) {
    sent = mmap(NULL, 2 * total * sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  } else {
    MPI_Alloc_mem(2 * total * sizeof(int), MPI_INFO_NULL, &sent);
  }
  int* received = sent + total;

  for (int call = 0; call < 4; ++call) {
    if (call == 2 && strcmp(oddity, "no_cma_later") == 0) refuse_kernel_copies();
    for (int i = 0; i < total; ++i) sent[i] = (i * 8 + rank) * 4 + call;
    MPI_Alltoall(sent, count, MPI_INT, received, count, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < total; ++i) {
      if (received[i] != ((rank * count + i % count) * 8 + i / count) * 4 + call) MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  if (strcmp(oddity, "locked") == 0) printf("%ld\n", lock_memory());
  MPI_Finalize();
  return 0;
}
