#include "mpi/support/usage.hpp"

#include <dirent.h>
#include <malloc.h>

#include <fstream>
#include <string>

namespace tutti::mpi_test {

Usage measure_usage() {
  Usage usage;
  std::ifstream maps("/proc/self/smaps");
  bool in_arena = false;
  bool in_heap = false;
  bool is_tuttis = false;
  for (std::string line; std::getline(maps, line);) {
    // A map's heading starts with its address, the lines under it with a name and a colon.
    if (line[line.find(' ') - 1] != ':') {
      ++usage.maps;
      in_arena = line.find("memfd:tutti ") != std::string::npos;
      is_tuttis = line.find("memfd:tutti") != std::string::npos;
      in_heap = line.find("memfd:tutti-heap") != std::string::npos;
    } else if (line.starts_with("Size:")) {
      if (is_tuttis) usage.tuttis_mapped_bytes += 1024 * std::stol(line.substr(5));
    } else if (line.starts_with("Pss:")) {
      if (in_arena) usage.arena_share_bytes += 1024 * std::stol(line.substr(4));
    } else if (line.starts_with("Rss:")) {
      const long bytes = 1024 * std::stol(line.substr(4));
      usage.resident_bytes += bytes;
      if (is_tuttis) usage.tuttis_shared_bytes += bytes;
      if (in_arena) usage.arena_resident_bytes += bytes;
      if (in_heap) usage.shared_heap_resident_bytes += bytes;
    }
  }
  DIR* descriptors = opendir("/proc/self/fd");
  while (readdir(descriptors) != nullptr) ++usage.descriptors;
  closedir(descriptors);
  usage.heap_bytes = static_cast<long>(mallinfo2().uordblks);
  return usage;
}

}  // namespace tutti::mpi_test
