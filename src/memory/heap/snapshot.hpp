#pragma once

#include "memory/heap/heap_file.hpp"
#include "memory/heap/ledger.hpp"

namespace tutti::heap_parts {

/// A private copy of a heap's blocks, made before a fork so that the parent may go on writing the moment it returns.
/// Only pages that are both allocated and committed are copied.
class Snapshot {
 public:
  /// Does nothing if the heap is private already.
  void take(const HeapFile& file, const Ledger& ledger);

  /// In the parent.
  void drop();

  /// In the child: makes the copy the heap, unless that is done. Without a copy the child cannot go on, so it says why
  /// and exits.
  void install(HeapFile& file);

 private:
  /// Pages that the program has made other than readable and writable.
  struct Protection {
    Range pages;
    int flags;
  };
  /// The kernel's default limit on a process's mappings.
  static constexpr std::size_t most_protections = 65536;

  void note_protections(const HeapFile& file);
  Protection* protections() const { return reinterpret_cast<Protection*>(copy_ + bytes_); }
  std::size_t mapped_bytes() const { return bytes_ + most_protections * sizeof(Protection); }

  std::byte* copy_ = nullptr;  ///< the protections follow it
  std::size_t bytes_ = 0;
  std::size_t protection_count_ = 0;
};

}  // namespace tutti::heap_parts
