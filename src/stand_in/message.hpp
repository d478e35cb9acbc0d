#pragma once

#include <memory>

#include "native/request.hpp"
#include "p2p/send_descriptor.hpp"

namespace tutti::mpi {

using progress::Completion;

/// The arguments of a send.
struct Message {
  const void* base;
  Count count;
  TypeHandle type;
  int peer;
  int tag;
  CommHandle comm;
};

/// A buffer with its own copy of the layout, since the program may free a datatype while a request uses it.
class KeptBuffer : public Buffer {
 public:
  KeptBuffer() = default;
  KeptBuffer(const KeptBuffer&) = delete;
  KeptBuffer& operator=(const KeptBuffer&) = delete;

  void keep(const Buffer& buffer) {
    static_cast<Buffer&>(*this) = buffer;
    if (!is_run()) layout = &(kept_ = *layout);
  }

 private:
  Layout kept_;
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
