#include "mpi/support/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#include "mpi/support/harness.hpp"

namespace tutti::mpi_test {
namespace {

constexpr std::size_t margin_bytes = 128;

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

}  // namespace

gpu_test::Where next_memory() {
  using enum gpu_test::Where;
  if (options().memory != "mixed") return options().memory == "device" ? device : host;
  static Random random(mix(options().seed, rank_in()));
  return random.among(std::array{device, device, device, device, device, pooled, managed, pinned, host});
}

Bytes random_bytes(std::uint64_t seed, std::size_t size) {
  Bytes bytes(round_up(size, sizeof seed));
  unsigned char* data = bytes.data();
  for (std::size_t at = 0; at < size; at += sizeof seed) {
    const std::uint64_t word = mix(seed, at) & (options().is_compressible ? 0x00ff00ff00ff00ff : UINT64_MAX);
    std::memcpy(data + at, &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

Bytes pack(const void* from, int count, MPI_Datatype type) {
  Bytes bytes(count * bytes_in(type));
  int position = 0;
  if (!bytes.empty())
    MPI_Pack(from, count, type, bytes.data(), static_cast<int>(bytes.size()), &position, MPI_COMM_SELF);
  return bytes;
}

void unpack(const Bytes& bytes, void* to, int count, MPI_Datatype type) {
  int position = 0;
  if (!bytes.empty())
    MPI_Unpack(bytes.data(), static_cast<int>(bytes.size()), &position, to, count, type, MPI_COMM_SELF);
}

std::string difference(const Bytes& actual, const Bytes& expected) {
  if (actual == expected) return "";
  if (actual.size() != expected.size()) return "the sizes differ";
  const auto [found, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  return "packed byte " + std::to_string(found - actual.begin()) + " of " + std::to_string(actual.size()) + " is " +
         std::to_string(*found) + ", not " + std::to_string(*wanted);
}

Span span_of(const Block& block) {
  if (block.count == 0 || bytes_in(block.type) == 0) return {block.offset_bytes, block.offset_bytes};
  MPI_Aint first = 0;
  MPI_Aint length = 0;
  MPI_Type_get_true_extent(block.type, &first, &length);
  const MPI_Aint travel = (block.count - 1) * extent_of(block.type);
  first += block.offset_bytes;
  return {first + std::min<MPI_Aint>(travel, 0), first + length + std::max<MPI_Aint>(travel, 0)};
}

Buffer::Buffer(std::vector<Block> blocks, Placement placement, unsigned char filler)
    : blocks_(std::move(blocks)), placement_(placement), filler_(filler) {
  Span whole;
  for (const Block& block : blocks_) {
    const Span span = span_of(block);
    if (span.begin != span.end) whole = {std::min(whole.begin, span.begin), std::max(whole.end, span.end)};
  }
  const std::size_t before_origin = round_up(-whole.begin, margin_bytes) + margin_bytes + placement.offset_bytes;
  if (placement.fenced) {
    storage_bytes_ = round_up(before_origin + whole.end, page_bytes());
    void* pages = mmap(nullptr, storage_bytes_ + page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, storage_bytes_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    storage_ = static_cast<unsigned char*>(pages);
    origin_ = storage_ + storage_bytes_ - whole.end;
  } else {
    storage_bytes_ = round_up(before_origin + whole.end + margin_bytes, margin_bytes);
    storage_ = static_cast<unsigned char*>(std::aligned_alloc(margin_bytes, storage_bytes_));
    if (storage_ == nullptr) throw std::bad_alloc();
    origin_ = storage_ + before_origin;
  }
  std::memset(storage_, filler_, storage_bytes_);
  if (const gpu_test::Where where = placement.where.value_or(next_memory()); where != gpu_test::Where::host)
    programs_.emplace(where, storage_bytes_).write(0, storage_, storage_bytes_);
}

Buffer::~Buffer() {
  if (placement_.fenced) {
    munmap(storage_, storage_bytes_ + page_bytes());
  } else {
    std::free(storage_);
  }
}

MPI_Datatype Buffer::type_for_call(MPI_Datatype type) {
  if (!placement_.bottom) return type;
  MPI_Aint address = 0;
  MPI_Get_address(programs_origin(), &address);
  MPI_Datatype moved = absolute_types_.make(MPI_Type_create_hindexed_block, 1, 1, &address, type);
  return absolute_types_.make(MPI_Type_create_resized, moved, address, extent_of(type));
}

void Buffer::write(const Block& block, const Bytes& bytes) {
  unpack(bytes, origin_ + block.offset_bytes, block.count, block.type);
  const Span span = span_of(block);
  if (programs_) programs_->write(origin_ + span.begin - storage_, origin_ + span.begin, span.end - span.begin);
}

Bytes Buffer::read(const Block& block) const {
  const Span span = span_of(block);
  if (programs_) programs_->read(origin_ + span.begin - storage_, origin_ + span.begin, span.end - span.begin);
  return pack(origin_ + block.offset_bytes, block.count, block.type);
}

std::string Buffer::find_stray_write() {
  if (programs_) programs_->read(0, storage_, storage_bytes_);
  for (const Block& block : blocks_)
    unpack(Bytes(block.count * bytes_in(block.type), filler_), origin_ + block.offset_bytes, block.count, block.type);
  if (storage_[0] == filler_ && std::memcmp(storage_, storage_ + 1, storage_bytes_ - 1) == 0) return "";
  const unsigned char* stray =
      std::find_if(storage_, storage_ + storage_bytes_, [&](unsigned char byte) { return byte != filler_; });
  return "a byte outside the data was written, at offset " + std::to_string(stray - origin_);
}

}  // namespace tutti::mpi_test
