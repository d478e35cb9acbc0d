#pragma once

#include <memory>

#include "native/request.hpp"
#include "transport/chunked_messages.hpp"

namespace tutti::mpi {

using progress::Completion;

/// What the MPI matches in place of a message that goes in chunks.
using StandIn = ChunkedMessages::Header;

/// The arguments of a send.
struct Message {
  const void* base;
  Count count;
  TypeHandle type;
  int peer;
  int tag;
  CommHandle comm;
};

/// Memory in which the MPI sees a message as plain bytes.
class Bounce {
 public:
  std::byte* reserve(std::size_t bytes) {
    if (bytes > bytes_) {
      data_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      bytes_ = bytes;
    }
    return data_.get();
  }

  /// Frees it if it is large.
  void trim() {
    if (bytes_ > mib) *this = {};
  }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::size_t bytes_ = 0;
};

}  // namespace tutti::mpi
