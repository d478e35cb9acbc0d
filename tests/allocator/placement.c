#include "placement.h"

#include <stdio.h>
#include <string.h>

int in_shared_heap(const void* address) {
  FILE* maps = fopen("/proc/self/maps", "re");
  int found = 0;
  char line[512];
  while (fgets(line, sizeof line, maps) != NULL) {
    void* begin = NULL;
    void* end = NULL;
    if (sscanf(line, "%p-%p", &begin, &end) != 2 || address < begin || address >= end) continue;
    found = strstr(line, " rw-s ") != NULL && strstr(line, "memfd:tutti-heap") != NULL;
  }
  fclose(maps);
  return found;
}
