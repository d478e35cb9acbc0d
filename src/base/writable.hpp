#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "base/loaded_object.hpp"

namespace tutti {

/// While it lives, the part of a loaded object that holds an address can be written. It is false if the kernel refuses.
class Writable {
 public:
  Writable(const LoadedObject& object, const void* address) {
    const auto page_bytes = static_cast<std::uintptr_t>(getpagesize());
    const LoadedObject::Header& segment = *object.header_at(address);
    const LoadedObject::Header* relocated = object.header_at(address, PT_GNU_RELRO);
    const LoadedObject::Header& part = relocated != nullptr ? *relocated : segment;
    // Of the data that is read-only after relocation, the loader leaves a last partial page writable.
    const std::uintptr_t end =
        object.base() + part.p_vaddr + part.p_memsz + (relocated != nullptr ? 0 : page_bytes - 1);
    start_ = (object.base() + part.p_vaddr) / page_bytes * page_bytes;
    bytes_ = relocated == nullptr && (segment.p_flags & PF_W) != 0 ? 0 : end / page_bytes * page_bytes - start_;
    protection_ = PROT_READ | ((part.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    is_writable_ = protect(protection_ | PROT_WRITE);
  }

  Writable(const Writable&) = delete;
  Writable& operator=(const Writable&) = delete;
  ~Writable() { protect(protection_); }

  explicit operator bool() const { return is_writable_; }
  bool covers(const void* address) const { return reinterpret_cast<std::uintptr_t>(address) - start_ < bytes_; }

 private:
  bool protect(int protection) const {
    return bytes_ == 0 || mprotect(reinterpret_cast<void*>(start_), bytes_, protection) == 0;
  }

  std::uintptr_t start_;
  std::uintptr_t bytes_;
  int protection_;
  bool is_writable_;
};

}  // namespace tutti
