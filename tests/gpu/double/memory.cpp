#include "gpu/double/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/arithmetic.hpp"
#include "gpu/double/machine.hpp"

namespace tutti::gpu_test {
namespace {

constexpr std::size_t space_bytes = std::size_t{1} << 38;
constexpr std::size_t page_bytes = 4 * kib;

std::byte* map(std::size_t bytes, int protection, int file, std::size_t offset = 0) {
  const int kind = file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  void* pages = mmap(nullptr, bytes, protection, kind | MAP_NORESERVE, file, static_cast<off_t>(offset));
  if (pages == MAP_FAILED) die("it cannot map memory");
  return static_cast<std::byte*>(pages);
}

/// A page behind an allocation's bytes counts the processes that have it open.
std::atomic_ref<int> importers_of(const Memory::Region& region) {
  return std::atomic_ref(*reinterpret_cast<int*>(region.contents + round_up(region.origin.bytes, page_bytes)));
}

bool is_on_host(Memory::Kind kind) { return kind == Memory::Kind::managed || kind == Memory::Kind::pinned; }

}  // namespace

void die(const char* fault, Address address) {
  std::fprintf(stderr, "the CUDA double stops: %s (%#lx)\n", fault, address);
  std::abort();
}

Memory& memory() {
  static Memory& own = *new Memory;
  return own;
}

Memory::Memory()
    : space_(reinterpret_cast<Address>(map(space_bytes, PROT_NONE, -1))),
      file_(memfd_create("gpu", MFD_CLOEXEC)),
      loses_peer_writes_(refuses("peer_writes")) {
  if (ftruncate(file_, space_bytes) != 0) die("it cannot make its file");
  contents_ = map(space_bytes, PROT_READ | PROT_WRITE, file_);
}

Address Memory::vacancy(std::size_t bytes) const {
  Address address = space_ + page_bytes;
  for (auto next = regions_.lower_bound(space_); next != regions_.end() && next->first < address + bytes + page_bytes;
       ++next)
    address = next->first + round_up(next->second.origin.bytes, page_bytes) + page_bytes;
  return address;
}

Address Memory::allocate(Kind kind, std::size_t bytes, int gpu) {
  std::byte* contents = is_on_host(kind) ? map(bytes, PROT_READ | PROT_WRITE, -1) : contents_ + used_bytes_;
  const Address address = is_on_host(kind) ? reinterpret_cast<Address>(contents) : vacancy(bytes);
  regions_[address] = {kind, {getpid(), file_, gpu, ++last_id_, address, used_bytes_, bytes}, address, contents};
  if (!is_on_host(kind)) used_bytes_ += round_up(bytes, page_bytes) + page_bytes;
  return address;
}

Address Memory::import(const Origin& origin) {
  for (auto& [address, region] : regions_) {
    const Origin& other = region.origin;
    if (other.process == origin.process && other.id == origin.id) return ++region.opens, address;
    if (other.process == origin.process && other.address < origin.address + origin.bytes &&
        origin.address < other.address + other.bytes)
      return 0;
  }
  const std::string path = "/proc/" + std::to_string(origin.process) + "/fd/" + std::to_string(origin.file);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return 0;
  const Address address = vacancy(origin.bytes);
  std::byte* contents = map(origin.bytes + 2 * page_bytes, PROT_READ | PROT_WRITE, file, origin.offset);
  ++importers_of(regions_[address] = {Kind::imported, origin, address, contents});
  close(file);
  return address;
}

bool Memory::release(Address address) {
  const auto found = regions_.find(address);
  if (found == regions_.end()) return false;
  Region& region = found->second;
  if (region.kind == Kind::device && importers_of(region) > 0) die("another process has this open", address);
  if (--region.opens == 0) drop(address);
  return true;
}

void Memory::drop(Address address) {
  const auto node = regions_.extract(address);
  const Region& region = node.mapped();
  if (region.kind == Kind::imported) {
    --importers_of(region);
    munmap(region.contents, region.origin.bytes + 2 * page_bytes);
  } else if (is_on_host(region.kind)) {
    munmap(region.contents, region.origin.bytes);
  } else {
    madvise(region.contents, round_up(region.origin.bytes, page_bytes) + page_bytes, MADV_REMOVE);
  }
  recent_ = {};
}

void Memory::release_all() {
  while (!regions_.empty()) drop(regions_.begin()->first);
}

const Memory::Region* Memory::region_of(Address address) const {
  auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return nullptr;
  const Region& region = (--next)->second;
  return address - region.address < region.origin.bytes ? &region : nullptr;
}

std::byte* Memory::reach(Address address, std::size_t bytes) {
  const auto holds = [&](const Region* region) {
    return region != nullptr && address >= region->address && address + bytes <= region->address + region->origin.bytes;
  };
  if (!holds(recent_[0])) {
    std::swap(recent_[0], recent_[1]);
    if (!holds(recent_[0])) recent_[0] = region_of(address);
    if (!holds(recent_[0])) die("the GPU touches memory outside every allocation", address);
  }
  return recent_[0]->contents + (address - recent_[0]->address);
}

}  // namespace tutti::gpu_test
