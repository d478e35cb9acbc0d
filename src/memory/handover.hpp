#pragma once

#include <sys/stat.h>

#include <cstddef>

#include "base/bootstrap.hpp"
#include "memory/segment.hpp"

namespace tutti {

/// What a process tells others of one of its open files.
struct FileOffer {
  pid_t process;
  int descriptor;
  dev_t device;
  ino_t inode;

  bool describes(const struct stat& file) const { return file.st_dev == device && file.st_ino == inode; }
};

FileOffer offer_file(int descriptor);

/// None if this process may not see the other one's entry in /proc.
Descriptor open_through_proc(const FileOffer& offer);

/// The ways in which a rank may obtain the segment. Each fails in some containers where the other works.
struct HandoverRoutes {
  bool proc = true;    ///< open it through the creator's /proc entry
  bool socket = true;  ///< have it sent over an abstract socket
};

/// Rank 0 creates a segment and all ranks map it. Collective: if any rank fails, all throw the same Error.
Segment share_segment(Bootstrap& group, std::size_t bytes, HandoverRoutes routes = {});

}  // namespace tutti
