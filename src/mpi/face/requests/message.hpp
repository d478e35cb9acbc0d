#pragma once

#include <memory>
#include <utility>

#include "mpi/face/datatypes.hpp"
#include "p2p/send_descriptor.hpp"

namespace tutti::mpi {

/// The arguments of a send or a receive.
struct Message {
  const void* base;
  MPI_Count count;
  MPI_Datatype type;
  int peer;
  int tag;
  MPI_Comm comm;

  /// Its datatype. Null if the buffer, count or type is invalid.
  [[gnu::always_inline]] const Datatype* check(Datatypes& datatypes) const {
    if (count == 0) return &no_data;
    const Datatype* of = count > 0 ? datatypes.find(type) : nullptr;
    return of == nullptr || (base == nullptr && of->bytes > 0 && of->true_lower_bound == 0) ? nullptr : of;
  }

 private:
  static inline const Datatype no_data;
};

/// How a request has ended.
struct Outcome {
  MPI_Status status{};
  int code = MPI_SUCCESS;
  bool is_reported = true;  ///< the error is the host's, which has called the handler
  bool is_refused = false;  ///< the host has not even started it

  /// Keeps the first error. Returns whether there is none.
  bool take(int host_code) {
    if (code == MPI_SUCCESS) code = host_code;
    return host_code == MPI_SUCCESS;
  }
  void fail(int error_class) {
    if (code == MPI_SUCCESS) is_reported = false;
    take(error_class);
  }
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

/// Memory in which the host sees a message as plain bytes.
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

inline bool has_rts_messages_length(const MPI_Status& status) {
#ifdef OPEN_MPI
  return status._ucount == sizeof(RequestToSend);
#else
  int bytes = 0;
  host.Get_count(&status, host.byte_type, &bytes);
  return bytes == sizeof(RequestToSend);
#endif
}

inline void set_length(MPI_Status& status, std::size_t bytes) {
  host.Status_set_elements(&status, host.byte_type, static_cast<int>(bytes));
}

/// A host takes a null pointer for a mistake, unless that is how it spells MPI_STATUS_IGNORE.
inline bool is_valid(const MPI_Status* status) { return status != nullptr || status == MPI_STATUS_IGNORE; }

/// Gives the program a status, unless it wants none. Only calls that complete several requests may set the error field.
inline void hand_over(const MPI_Status& from, MPI_Status* to) {
  if (to == MPI_STATUS_IGNORE) return;
  const int error = to->MPI_ERROR;
  *to = from;
  to->MPI_ERROR = error;
}

}  // namespace tutti::mpi
