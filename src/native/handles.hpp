#pragma once

#include <bit>
#include <cstring>

#include "native/abi.hpp"

// Handles and statuses in memory that the MPI or the program reads, where their sizes depend on the ABI.

namespace tutti::mpi {

static_assert(std::endian::native == std::endian::little);

/// The handle that a caller has passed by value. The upper half of an int's register may hold anything.
template <class H>
[[gnu::always_inline]] inline H handle_in(Word word) {
  return {word & abi.handle_mask};
}

/// A pointer to one handle or to an array of them, as the ABI lays them out.
template <class H>
class Handles {
 public:
  Handles() = default;
  Handles(H* one) : data_(reinterpret_cast<std::byte*>(one)) {}
  explicit Handles(void* array) : data_(static_cast<std::byte*>(array)) {}

  explicit operator bool() const { return data_ != nullptr; }
  void* data() const { return data_; }
  Handles operator+(std::size_t index) const { return Handles(data_ + index * abi.handle_bytes); }

  H operator[](std::size_t index) const {
    return {abi.handle_bytes == sizeof(Word) ? load<Word>(index) : load<std::uint32_t>(index)};
  }

  void set(std::size_t index, H handle) const {
    abi.handle_bytes == sizeof(Word) ? store<Word>(index, handle.word) : store<std::uint32_t>(index, handle.word);
  }

 private:
  template <class Value>
  Word load(std::size_t index) const {
    Value value;
    std::memcpy(&value, data_ + index * sizeof value, sizeof value);
    return value;
  }

  template <class Value>
  void store(std::size_t index, Word word) const {
    const auto value = static_cast<Value>(word);
    std::memcpy(data_ + index * sizeof value, &value, sizeof value);
  }

  std::byte* data_ = nullptr;
};

/// The memory of such an array. It is never null, which an MPI may refuse even for no handles.
template <class H>
class HandleArray {
 public:
  explicit HandleArray(std::size_t size = 0) : words_(size + 1) {}

  /// Keeps the handles that it has.
  void reserve(std::size_t size) { words_.resize(std::max(words_.size(), size + 1)); }

  Handles<H> view() { return Handles<H>(static_cast<void*>(words_.data())); }

 private:
  std::vector<Word> words_;
};

/// An MPI_Status of any ABI.
struct alignas(Word) Status {
  std::array<int, 8> words{};

  int source() const { return words[abi.source_index]; }
  int tag() const { return words[abi.source_index + 1]; }
};

/// A pointer to one status or to an array of them, as the ABI lays them out, or MPI_STATUS_IGNORE.
class Statuses {
 public:
  Statuses(Status* one) : data_(one->words.data()) {}
  explicit Statuses(void* array) : data_(static_cast<int*>(array)) {}

  bool are_ignored() const { return data_ == abi.status_ignore; }

  /// An MPI takes a null pointer for a mistake, unless that is how it spells MPI_STATUS_IGNORE.
  bool are_valid() const { return data_ != nullptr || are_ignored(); }

  void* data() const { return data_; }

  Statuses operator+(std::size_t index) const {
    return are_ignored() ? *this : Statuses(data_ + index * (abi.status_bytes / sizeof(int)));
  }

  // Of the first status, unless they are ignored.
  int& source() const { return data_[abi.source_index]; }
  int& tag() const { return data_[abi.source_index + 1]; }
  int& error() const { return data_[abi.source_index + 2]; }

  /// Sets the private fields to a length, not cancelled, as Open MPI or MPICH keeps them.
  [[gnu::always_inline]] void set_length(std::uint64_t bytes) const {
    if (abi.is_open_mpi) {
      data_[3] = 0;
      std::memcpy(&data_[4], &bytes, sizeof bytes);
    } else {
      int* count = data_ + (abi.source_index == 0 ? 3 : 0);
      count[0] = static_cast<int>(bytes);
      count[1] = static_cast<int>(bytes >> 32 << 1);
    }
  }

  /// Overwrites the first status, if it is wanted. Its error field stays, since only calls that complete several
  /// requests may set that.
  void assign(const Status& status) const {
    if (are_ignored()) return;
    const int kept = error();
    std::memcpy(data_, &status, abi.status_bytes);
    error() = kept;
  }

 private:
  int* data_;
};

inline Statuses no_status() { return Statuses(abi.status_ignore); }

/// The memory for an array of statuses.
inline Statuses statuses_in(std::vector<Status>& memory) { return Statuses(static_cast<void*>(memory.data())); }

}  // namespace tutti::mpi
