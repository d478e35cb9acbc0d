#pragma once

#include <utility>

#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// A count and a datatype for some number of bytes, also past what an int can count.
class HostBytes {
 public:
  explicit HostBytes(std::size_t bytes) : count(static_cast<int>(bytes)) {
    if (!std::in_range<int>(bytes)) [[unlikely]]
      make_type(bytes);
  }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;
  ~HostBytes() {
    if (type != host.byte_type) host.Type_free(&type);
  }

  int count;
  MPI_Datatype type = host.byte_type;

 private:
  void make_type(std::size_t bytes);
};

}  // namespace tutti::mpi
