#pragma once

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>

namespace tutti::mpi {

/// Calls `visit` with the dlopen handle of each loaded object, in load order, until it returns true. Unlike a lookup in
/// the global scope this reaches what was opened with RTLD_LOCAL, and it never loads anything. The object that ends the
/// walk stays open.
template <class Visit>
void for_each_loaded_object(Visit visit) {
  struct Search {
    int remaining;
    char name[PATH_MAX];
  } search;
  const auto name_nth = [](dl_phdr_info* object, std::size_t, void* data) {
    auto& state = *static_cast<Search*>(data);
    if (state.remaining-- > 0) return 0;
    std::snprintf(state.name, sizeof state.name, "%s", object->dlpi_name);
    return 1;
  };
  // One walk per object, because calling dlopen inside the walk takes the loader's locks in the wrong order.
  for (int index = 0; search.remaining = index, dl_iterate_phdr(name_nth, &search) != 0; ++index) {
    void* handle = dlopen(search.name[0] != '\0' ? search.name : nullptr, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    if (visit(handle)) return;
    dlclose(handle);
  }
}

}  // namespace tutti::mpi
