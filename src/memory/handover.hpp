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

/// Opens the offered file. None if this process may not see the other process's entry in /proc.
Descriptor open_through_proc(const FileOffer& offer);

/// The ways in which a rank may obtain the segment. Each fails in some containers where the other works.
struct HandoverRoutes {
  bool proc = true;    ///< open it through the creator's /proc entry
  bool socket = true;  ///< have it sent over an abstract socket
};

/// Gives a job's ranks on each node one segment, without their knowing of each other.
///
/// The job's first rank broadcasts a random name and the segment that it has made. Ranks on its node open that segment
/// through /proc. Any other rank binds a socket of that name and makes a segment, or fetches the segment from the rank
/// that bound the socket first.
class Handover {
 public:
  /// Collective over the job; it throws Error only on the ranks that fail. From now on this rank serves later ranks
  /// while it waits in the job's exchanges, so this object must live, and the segment stay open, until all ranks have
  /// the segment.
  Handover(Bootstrap& job, std::size_t bytes, HandoverRoutes routes = {});
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;
  ~Handover();

  Segment take_segment() { return std::move(*segment_); }

 private:
  void start_serving();
  void obtain_over_socket(const std::string& name, std::size_t bytes);

  Bootstrap& job_;
  std::optional<Segment> segment_;
  Descriptor listener_;
};

}  // namespace tutti
