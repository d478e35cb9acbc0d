#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <optional>
#include <string>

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

/// Gives a job's ranks on each node one segment, without their knowing of each other.
///
/// The job's first rank broadcasts a random name and the segment that it has made. Ranks on its host open that through
/// /proc. Any other binds a socket of that name and makes a segment, or fetches one from whoever was quicker.
class Handover {
 public:
  /// Collective over the job; it throws Error only on the ranks that fail. From now on the job's exchanges serve the
  /// ranks that come later, so this must live, and the segment stay open, until all have come.
  Handover(Bootstrap& job, std::size_t bytes, HandoverRoutes routes = {});
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;
  ~Handover();

  Segment take_segment() { return std::move(*segment_); }

 private:
  void start_serving();
  void meet_at_socket(const std::string& name, std::size_t bytes);

  Bootstrap& job_;
  std::optional<Segment> segment_;
  Descriptor listener_;
};

}  // namespace tutti
