#pragma once

#include <utility>

#include "native/native.hpp"

namespace tutti::mpi {

/// A count and a datatype for some number of bytes, also past what an int can count.
class ByteCount {
 public:
  explicit ByteCount(std::size_t bytes) : count(static_cast<int>(bytes)) {
    if (!std::in_range<int>(bytes)) [[unlikely]]
      make_type(bytes);
  }
  ByteCount(const ByteCount&) = delete;
  ByteCount& operator=(const ByteCount&) = delete;
  ~ByteCount() {
    if (type != abi.byte_type) native.Type_free(&type);
  }

  int count;
  TypeHandle type = abi.byte_type;

 private:
  void make_type(std::size_t bytes);
};

}  // namespace tutti::mpi
