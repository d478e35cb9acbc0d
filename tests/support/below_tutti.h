// Puts a test's function between Tutti and the MPI. No order of libraries does that, since Tutti places itself below
// all profiling tools.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

struct Replacement {
  const char* library;  ///< a part of its path
  void* original;
  void* replacement;
};

static inline int replace_in_object(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  const struct Replacement* change = (const struct Replacement*)data;
  if (strstr(object->dlpi_name, change->library) == NULL) return 0;
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const ElfW(Phdr)* header = &object->dlpi_phdr[index];
    if (header->p_type != PT_LOAD || (header->p_flags & PF_W) == 0) continue;
    void** words = (void**)(object->dlpi_addr + header->p_vaddr);  // NOLINT(performance-no-int-to-ptr)
    for (size_t word = 0; word < header->p_memsz / sizeof(void*); ++word) {
      if (words[word] == change->original) words[word] = change->replacement;
    }
  }
  return 1;
}

static inline void* replace_in(const char* library, const char* name, void* replacement) {
  void* (*find)(const char*) = NULL;
  *(void**)&find = dlsym(RTLD_DEFAULT, "tutti_native_function");
  struct Replacement change = {library, find != NULL ? find(name) : NULL, replacement};
  if (change.original != NULL) dl_iterate_phdr(replace_in_object, &change);
  return change.original;
}

/// Replaces every pointer that libtutti.so has to the MPI's own function of this name, and returns that function. It
/// is null without Tutti, or if the MPI has none. The binding copies those pointers in MPI_Init for its own traffic, so
/// a later replacement gets only the program's calls that are passed on.
static inline void* replace_native(const char* name, void* replacement) {
  return replace_in("/libtutti.so", name, replacement);
}
