#include "memory/heap/snapshot.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/arithmetic.hpp"
#include "memory/heap/system.hpp"

namespace tutti::heap_parts {
namespace {

void complain(std::string_view line) { [[maybe_unused]] const ssize_t written = write(2, line.data(), line.size()); }

/// Calls `copy` with each range of adjacent blocks, in rising order, while it returns true.
template <class Copy>
bool for_each_stretch(const Ledger& ledger, Copy copy) {
  std::size_t begin = 0;
  for (const Span* span = ledger.lowest(); span != nullptr; span = span->above) {
    const std::size_t end = span->is_free ? span->range.begin : span->range.end;
    if ((span->is_free || span->above == nullptr) && begin < end && !copy(Range{begin, end})) return false;
    if (span->is_free) begin = span->range.end;
  }
  return true;
}

bool read_range(int descriptor, Range range, std::byte* copy) {
  while (!range.empty()) {
    const ssize_t count = pread(descriptor, copy + range.begin, range.bytes(), static_cast<off_t>(range.begin));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) range.begin += count;
  }
  return true;
}

/// The file knows its holes, and reading it ignores the protection of the pages.
bool copy_from_file(int descriptor, const Ledger& ledger, std::byte* copy) {
  Range data;
  return for_each_stretch(ledger, [&](Range rest) {
    while (!rest.empty()) {
      if (data.end <= rest.begin) {
        const off_t begin = lseek(descriptor, static_cast<off_t>(rest.begin), SEEK_DATA);
        if (begin < 0) return errno == ENXIO;
        const off_t end = lseek(descriptor, begin, SEEK_HOLE);
        if (end < 0) return false;
        data = {static_cast<std::size_t>(begin), static_cast<std::size_t>(end)};
      }
      if (!read_range(descriptor, data.within(rest), copy)) return false;
      rest.begin = data.end;
    }
    return true;
  });
}

/// Without the descriptor, a second mapping gets round the protection. Reading a hole would commit it, but a hole can
/// be told from a page that is swapped out only on a machine without swap.
bool copy_from_mapping(const HeapFile& file, const Ledger& ledger, std::byte* copy) {
  std::byte* source = remap(file.base(), 0, file.open_bytes(), 0);
  if (source == nullptr) return false;
  struct sysinfo machine {};
  const bool swaps = sysinfo(&machine) != 0 || machine.totalswap != 0;
  const std::size_t page = page_bytes();
  const auto copy_stretch = [&](Range stretch) {
    for (Range rest = stretch.outer_pages(page); !rest.empty();) {
      unsigned char local_rank[256];
      const std::size_t count = std::min(rest.bytes() / page, sizeof local_rank);
      const bool unknown = swaps || mincore(source + rest.begin, count * page, local_rank) != 0;
      for (std::size_t i = 0; i < count; ++i, rest.begin += page) {
        if (unknown || (local_rank[i] & 1) != 0) std::memcpy(copy + rest.begin, source + rest.begin, page);
      }
    }
    return true;
  };
  const bool copied = mprotect(source, file.open_bytes(), PROT_READ) == 0 && for_each_stretch(ledger, copy_stretch);
  unmap(source, file.open_bytes());
  return copied;
}

/// A copy that outgrows the machine would have some process killed, most likely the parent.
bool memory_suffices(int descriptor, const Ledger& ledger) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0) return true;
  const std::size_t needed = std::min<std::size_t>(file.st_blocks * 512, ledger.allocated_bytes());
  if (needed < 16 * mib) return true;
  std::size_t available = 0;
  for_each_line("/proc/meminfo", [&](const char* line) {
    for (const std::string_view name : {"MemAvailable:", "SwapFree:"}) {
      if (std::strncmp(line, name.data(), name.size()) == 0)
        available += std::strtoull(line + name.size(), nullptr, 10);
    }
  });
  return available == 0 || needed < available * kib;
}

}  // namespace

void Snapshot::take(const HeapFile& file, const Ledger& ledger) {
  bytes_ = file.open_bytes();
  protection_count_ = 0;
  if (!file.is_shared() || bytes_ == 0) return;
  // The program, or its verbs library, may have undone MADV_DONTFORK.
  advise(file.base(), bytes_, MADV_DONTFORK);
  // This stack changes until the very moment of the fork, so no copy of it will do.
  const auto* frame = static_cast<const std::byte*>(__builtin_frame_address(0));
  if (frame >= file.base() && frame < file.base() + bytes_) {
    return complain("tutti: a child forked from a stack in the shared heap cannot run; get that stack from mmap\n");
  }

  const int descriptor = file.descriptor();
  if (memory_suffices(descriptor, ledger)) copy_ = map_private(mapped_bytes());
  if (copy_ == nullptr) return;
  const bool copied = descriptor >= 0 && copy_from_file(descriptor, ledger, copy_);
  if (!copied && !copy_from_mapping(file, ledger, copy_)) return drop();
  note_protections(file);
}

void Snapshot::note_protections(const HeapFile& file) {
  const auto base = reinterpret_cast<std::uintptr_t>(file.base());
  // A line starts like "7f00-7f80 rw-s".
  for_each_line("/proc/self/maps", [&](char* text) {
    const std::size_t begin = std::strtoull(text, &text, 16);
    const std::size_t end = std::strtoull(text + 1, &text, 16);
    const Range part = Range{begin, end}.within({base, base + bytes_});
    const int flags =
        (text[1] == 'r' ? PROT_READ : 0) | (text[2] == 'w' ? PROT_WRITE : 0) | (text[3] == 'x' ? PROT_EXEC : 0);
    if (part.empty() || flags == (PROT_READ | PROT_WRITE) || protection_count_ == most_protections) return;
    protections()[protection_count_++] = {{part.begin - base, part.end - base}, flags};
  });
}

void Snapshot::drop() {
  if (copy_ != nullptr) unmap(std::exchange(copy_, nullptr), mapped_bytes());
}

void Snapshot::install(HeapFile& file) {
  if (!file.is_shared()) return;
  if ((copy_ == nullptr && bytes_ != 0) || !file.replace_by(copy_)) {
    complain("tutti: no room to copy the shared heap for a forked child; free memory first, or use posix_spawn\n");
    _exit(127);
  }
  for (std::size_t i = 0; i < protection_count_; ++i) {
    const auto [pages, flags] = protections()[i];
    mprotect(file.base() + pages.begin, pages.bytes(), flags);
  }
  if (copy_ != nullptr) unmap(protections(), mapped_bytes() - bytes_);
  copy_ = nullptr;
}

}  // namespace tutti::heap_parts
