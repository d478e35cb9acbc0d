#pragma once

#include <sys/types.h>

#include <array>
#include <cstring>
#include <map>
#include <optional>

#include "gpu/kernels/place.hpp"

namespace tutti::gpu_test {

using gpu::Address;

[[noreturn]] void die(const char* fault, Address address = 0);

/// The double's address space. Device memory lies at addresses that fault, and has its bytes in a file that only the
/// double maps. A freed address goes to the next allocation, and its bytes to none.
class Memory {
 public:
  enum class Kind : std::uint8_t { device, pooled, managed, pinned, imported };

  /// What an IPC handle holds.
  struct Origin {
    pid_t process = 0;
    int file = -1;
    int gpu = 0;
    std::uint64_t id = 0;
    Address address = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };

  struct Region {
    Kind kind;
    Origin origin;
    Address address;
    std::byte* contents;
    int opens = 1;  ///< of an imported one
    mutable bool copies_synchronize = false;
    mutable std::optional<int> prefetched_to;
  };

  Memory();

  Address allocate(Kind kind, std::size_t bytes, int gpu);
  /// 0 if this process has another allocation open that its owner had at that address.
  Address import(const Origin& origin);
  /// It ends the process if another has the allocation open.
  bool release(Address address);
  void release_all();

  /// Null unless it lies in one.
  const Region* region_of(Address address) const;

  /// Whether a kernel's store to the address is lost.
  bool loses_store(Address address) const { return loses_peer_writes_ && region_of(address)->kind == Kind::imported; }

  /// Where the bytes really are. It ends the process unless a GPU could touch them all.
  std::byte* reach(Address address, std::size_t bytes);

 private:
  Address vacancy(std::size_t bytes) const;
  void drop(Address address);

  Address space_;
  int file_;
  std::byte* contents_;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t last_id_ = 0;
  bool loses_peer_writes_;
  std::map<Address, Region> regions_;
  std::array<const Region*, 2> recent_{};
};

Memory& memory();

/// The kernels' way to memory.
struct CheckedMemory {
  template <class T>
  static std::byte* at(Address address) {
    if (address % alignof(T) != 0) die("a kernel uses a misaligned address", address);
    return memory().reach(address, sizeof(T));
  }

  template <class T>
  static T load(Address address) {
    T value;
    std::memcpy(&value, at<T>(address), sizeof value);
    return value;
  }

  template <class T>
  static void store(Address address, const T& value) {
    std::byte* to = at<T>(address);
    if (!memory().loses_store(address)) std::memcpy(to, &value, sizeof value);
  }
};

}  // namespace tutti::gpu_test
