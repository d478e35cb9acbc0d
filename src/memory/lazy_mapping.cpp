#include "memory/lazy_mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "memory/limits.hpp"
#include "memory/segment.hpp"

namespace tutti {
namespace {

/// `mlockall` commits all accessible pages, so a view is opened in steps.
constexpr std::size_t step_bytes = mib;

/// A second mapping of a shared mapping's file, with the same flags and another length. It needs no descriptor.
void* duplicate(void* mapping, std::size_t bytes) { return mremap(mapping, 0, bytes, MREMAP_MAYMOVE); }

/// Emulators such as valgrind and qemu cannot duplicate. Under a limit on the address space, a later view could fail in
/// the middle of a call.
bool can_grow(void* page) {
  static const bool can_duplicate = [&] {
    void* copy = duplicate(page, getpagesize());
    return copy != MAP_FAILED && munmap(copy, getpagesize()) == 0;
  }();
  return can_duplicate && soft_limit(RLIMIT_AS) == SIZE_MAX;
}

}  // namespace

LazyMapping::LazyMapping(const Descriptor& file, std::size_t offset, std::size_t bytes, Addresses addresses)
    : bytes_(bytes) {
  views_.reserve(16);
  // This page is never opened. It is what later views are duplicates of.
  const std::span page(map_shared(file, offset, getpagesize(), PROT_NONE), getpagesize());
  if (addresses == Addresses::on_demand && can_grow(page.data())) {
    munlock(page.data(), page.size());
    views_.push_back(page);
  } else {
    munmap(page.data(), page.size());
    const std::size_t whole_bytes = std::max(bytes, 2 * page.size());
    views_.emplace_back(map_shared(file, offset, whole_bytes, PROT_NONE), whole_bytes);
  }
  data_ = views_.back().data();
}

LazyMapping::~LazyMapping() {
  for (const std::span<std::byte> view : views_) munmap(view.data(), view.size());
}

void LazyMapping::open_more(std::size_t end) const {
  const std::scoped_lock lock(mutex_);
  if (end <= open_bytes_) return;
  end = round_up(end, step_bytes);
  const std::size_t wanted_bytes = std::min(end, bytes_);
  if (wanted_bytes > views_.back().size()) {
    const std::size_t view_bytes = std::min(std::max(std::bit_ceil(end), 4 * views_.back().size()), bytes_);
    void* view = duplicate(views_.front().data(), view_bytes);
    if (view == MAP_FAILED) throw_errno("cannot map shared memory");
    views_.emplace_back(static_cast<std::byte*>(view), view_bytes);
  }
  if (mprotect(views_.back().data(), wanted_bytes, PROT_READ | PROT_WRITE) != 0)
    throw_errno("cannot open shared memory");
  data_.store(views_.back().data(), std::memory_order_release);
  open_bytes_.store(end, std::memory_order_release);
}

}  // namespace tutti
