// <tutti/regions.h> for C++17: owners, guards and an allocator. Errors are thrown as MpiError.
#pragma once

#include <tutti/regions.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <new>
#include <tutti/error.hpp>
#include <utility>

namespace tutti {

/// Its construction and its destruction are collective. So an exception, which other ranks need not have, leaves the
/// space to MPI_Finalize.
class Space {
 public:
  Space(MPI_Comm comm, std::size_t bytes_per_rank) {
    MpiError::check(tutti_space_create(comm, bytes_per_rank, &space_), "tutti_space_create");
  }
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;
  ~Space() {
    if (std::uncaught_exceptions() == exceptions_) tutti_space_free(&space_);
  }

  operator tutti_space() const { return space_; }

 private:
  tutti_space space_ = nullptr;
  int exceptions_ = std::uncaught_exceptions();
};

/// Allocates in a region, for whichever rank holds that for writing. Memory comes back only with the whole region.
template <class T>
struct RegionAllocator {
  using value_type = T;

  RegionAllocator(tutti_space its_space, tutti_region its_region) : space(its_space), region(its_region) {}
  template <class Other>
  RegionAllocator(const RegionAllocator<Other>& other) : space(other.space), region(other.region) {}

  /// Throws std::bad_alloc if the space is full.
  T* allocate(std::size_t count) {
    constexpr std::size_t element = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    constexpr std::size_t padding = alignof(T) - std::min(alignof(T), alignof(std::max_align_t));
    if (count > (SIZE_MAX - padding) / element) throw std::bad_array_new_length();
    std::size_t bytes = count * element + padding;
    void* memory = nullptr;
    const int code = tutti_region_alloc(space, region, bytes, &memory);
    if (code == MPI_ERR_NO_MEM) throw std::bad_alloc();
    MpiError::check(code, "tutti_region_alloc");
    return static_cast<T*>(padding == 0 ? memory : std::align(alignof(T), count * element, memory, bytes));
  }
  void deallocate(T* /*memory*/, std::size_t /*count*/) noexcept {}

  template <class Other>
  bool operator==(const RegionAllocator<Other>& other) const {
    return space == other.space && region == other.region;
  }
  template <class Other>
  bool operator!=(const RegionAllocator<Other>& other) const {
    return !(*this == other);
  }

  tutti_space space;
  tutti_region region;
};

/// Holds a region until it ends.
class RegionGuard {
 public:
  RegionGuard(RegionGuard&& other) noexcept : space_(other.space_), region_(std::exchange(other.region_, 0)) {}
  RegionGuard& operator=(RegionGuard&&) = delete;
  ~RegionGuard() {
    if (region_ != 0) tutti_region_release(space_, region_);
  }

  tutti_region region() const { return region_; }

 protected:
  explicit RegionGuard(tutti_space space) : space_(space) {}
  RegionGuard(tutti_space space, tutti_region region, int mode) : space_(space), region_(region) {
    MpiError::check(tutti_region_acquire(space, region, mode), "tutti_region_acquire");
  }

  tutti_space space_;
  tutti_region region_ = 0;
};

class ReadGuard : public RegionGuard {
 public:
  ReadGuard(tutti_space space, tutti_region region) : RegionGuard(space, region, TUTTI_READ) {}
};

class WriteGuard : public RegionGuard {
 public:
  WriteGuard(tutti_space space, tutti_region region) : RegionGuard(space, region, TUTTI_WRITE) {}
  /// Creates a region.
  explicit WriteGuard(tutti_space space) : RegionGuard(space) {
    MpiError::check(tutti_region_create(space, &region_), "tutti_region_create");
  }

  /// It converts to the allocator of any type.
  RegionAllocator<std::byte> allocator() const { return {space_, region_}; }

  /// Constructs an object in the region. Its destructor never runs.
  template <class T, class... Arguments>
  T* make(Arguments&&... arguments) const {
    return new (RegionAllocator<T>(space_, region_).allocate(1)) T(std::forward<Arguments>(arguments)...);
  }

  void destroy() { MpiError::check(tutti_region_destroy(space_, std::exchange(region_, 0)), "tutti_region_destroy"); }
};

}  // namespace tutti
