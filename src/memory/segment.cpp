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

Segment Segment::extension(std::size_t bytes) {
  resize(file_, bytes_ + bytes);
  Segment more(std::move(file_), bytes, PROT_NONE, bytes_);
  more.close_descriptor();
  return more;
}

Segment::Segment(Descriptor file, std::size_t bytes, int protection, std::size_t offset)
    : file_(std::move(file)), bytes_(bytes) {
  void* address = mmap(nullptr, bytes, protection, MAP_SHARED | MAP_NORESERVE, file_.get(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) throw_errno("cannot map shared memory");
  data_ = static_cast<std::byte*>(address);
  // A forked child must not inherit the mapping, and a core dump would commit every untouched page.
  madvise(address, bytes, MADV_DONTFORK);
  madvise(address, bytes, MADV_DONTDUMP);
  // Once the mapping has an accessible and an inaccessible part, moving their boundary cannot exceed the limit on
  // mappings.
  protection == PROT_NONE ? open_more(1) : open_bytes_.store(bytes);
}

void Segment::open_more(std::size_t bytes) const {
  bytes = round_up(bytes, 2 * mib);
  if (mprotect(data_, std::min(bytes, bytes_), PROT_READ | PROT_WRITE) != 0) throw_errno("cannot open shared memory");
  open_bytes_.store(bytes, std::memory_order_release);
}

Segment::Segment(Segment&& other) noexcept
    : file_(std::move(other.file_)),
      data_(std::exchange(other.data_, nullptr)),
      bytes_(other.bytes_),
      open_bytes_(other.open_bytes_.load()) {}

Segment::~Segment() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

}  // namespace tutti
