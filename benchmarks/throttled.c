// Preloaded into a rank, it puts all that the rank sends into the slow class of `scripts/cluster --throttle`.
#define _GNU_SOURCE
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int marked(long descriptor) {
  const int slow_class = 0x10003;
  if (descriptor >= 0) setsockopt((int)descriptor, SOL_SOCKET, SO_PRIORITY, &slow_class, sizeof slow_class);
  return (int)descriptor;
}

__attribute__((visibility("default"))) int socket(int domain, int type, int protocol) {
  return marked(syscall(SYS_socket, domain, type, protocol));
}

__attribute__((visibility("default"))) int accept(int listener, __SOCKADDR_ARG address, socklen_t* length) {
  return marked(syscall(SYS_accept4, listener, address.__sockaddr__, length, 0));
}
