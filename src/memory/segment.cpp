#include "memory/segment.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "memory/limits.hpp"

namespace tutti {
namespace {

void resize(const Descriptor& file, std::size_t bytes) {
  // Growing a file past this limit raises a signal rather than failing.
  if (bytes > soft_limit(RLIMIT_FSIZE)) throw Error("shared memory exceeds the file size limit; raise `ulimit -f`");
  if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) throw_errno("cannot size shared memory");
}

}  // namespace

std::size_t address_allowance_bytes() {
  const std::size_t limit = soft_limit(RLIMIT_AS);
  if (limit == SIZE_MAX) return limit / address_space_share;
  // The MPI may have mapped most of the limit. The arena and the peers' heaps together leave half of the rest.
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const std::size_t free_bytes = limit - std::min(limit, pages * getpagesize());
  return std::min(limit / address_space_share, free_bytes / 4);
}

std::size_t segment_allowance_bytes() { return std::min(soft_limit(RLIMIT_FSIZE), address_allowance_bytes()); }

Segment Segment::create(std::size_t bytes) {
  Descriptor file(memfd_create("tutti", MFD_CLOEXEC));
  if (!file) throw_errno("cannot create shared memory");
  if (fchmod(file.get(), S_IRUSR | S_IWUSR) != 0) throw_errno("cannot make shared memory private");
  resize(file, bytes);
  return {std::move(file), bytes};
}

Descriptor Segment::extend(std::size_t bytes) {
  resize(file_, bytes_ + bytes);
  return std::move(file_);
}

std::byte* map_shared(const Descriptor& file, std::size_t offset, std::size_t bytes, int protection, void* place) {
  const int flags = MAP_SHARED | MAP_NORESERVE | (place != nullptr ? MAP_FIXED : 0);
  void* address = mmap(place, bytes, protection, flags, file.get(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) throw_errno("cannot map shared memory");
  madvise(address, bytes, MADV_DONTFORK);
  // A core dump would commit every untouched page.
  madvise(address, bytes, MADV_DONTDUMP);
  return static_cast<std::byte*>(address);
}

Segment::Segment(Descriptor file, std::size_t bytes)
    : file_(std::move(file)), data_(map_shared(file_, 0, bytes, PROT_READ | PROT_WRITE)), bytes_(bytes) {}

Segment::Segment(Segment&& other) noexcept
    : file_(std::move(other.file_)), data_(std::exchange(other.data_, nullptr)), bytes_(other.bytes_) {}

Segment::~Segment() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

}  // namespace tutti
