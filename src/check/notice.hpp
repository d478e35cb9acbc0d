#pragma once

#include "check/snapshot.hpp"

namespace tutti::check {

/// A fault that is found in MPI_Finalize, and has not held the job up.
struct Notice {
  enum class Kind : std::uint8_t { types_differ, unreceived, request_left, needs_buffering };

  struct Call {
    Snapshot rank;
    Need need;
  };

  Kind kind;
  std::vector<Call> calls;
  std::uint64_t cases = 1;  ///< between the same lines of code
};

/// The notices of some ranks. It keeps one of those that name the same lines, and only so many in all.
class Notices {
 public:
  void add(Notice notice);
  std::span<const Notice> all() const { return notices_; }

  void append_to(std::vector<std::byte>& message) const;
  /// Adds those at the front of `message`, and removes them from it.
  void add_from(std::span<const std::byte>& message);

 private:
  std::vector<Notice> notices_;
};

}  // namespace tutti::check
