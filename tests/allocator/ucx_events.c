// Prints whether a large block is in the heap, and whether UCX's registration cache would hear of its pages going away.
#include <stdio.h>
#include <stdlib.h>
#include <ucm/api/ucm.h>

#include "placement.h"

static char* watched = NULL;
static int placed = 0;
static int heard = 0;

static void on_unmap(ucm_event_type_t type, ucm_event_t* event, void* state) {
  (void)type, (void)state;
  const char* begin = event->vm_unmapped.address;
  heard |= begin <= watched && watched < begin + event->vm_unmapped.size;
  // A hook may allocate, unless UCX has replaced malloc by its own, which calls hooks under its lock.
  if (placed) free(malloc(8192));
}

int main(void) {
  if (ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmap, NULL) != UCS_OK) return 1;
  char* block = malloc(200 << 20);
  placed = in_shared_heap(block);
  watched = block + (150 << 20);
  free(block);
  printf("heap=%d heard=%d\n", placed, heard);
  return 0;
}
