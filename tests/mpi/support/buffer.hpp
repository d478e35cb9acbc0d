// A user's buffer. MPI_Pack and MPI_Unpack are the oracle for where a datatype's bytes lie.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu/program_memory.hpp"
#include "mpi/support/datatypes.hpp"

namespace tutti::mpi_test {

/// Data in packed form.
using Bytes = std::vector<unsigned char>;

Bytes random_bytes(std::uint64_t seed, std::size_t size);
Bytes pack(const void* from, int count, MPI_Datatype type);
void unpack(const Bytes& bytes, void* to, int count, MPI_Datatype type);

/// Where the two first differ, in words; empty if they are equal.
std::string difference(const Bytes& actual, const Bytes& expected);

struct Block {
  MPI_Aint offset_bytes = 0;
  int count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

/// The bytes from a block's first datum to its last, as offsets from the start of the buffer.
struct Span {
  MPI_Aint begin = 0;
  MPI_Aint end = 0;
};

Span span_of(const Block& block);

/// Where --memory wants the next buffer.
gpu_test::Where next_memory();

struct Placement {
  int offset_bytes = 0;                  ///< from a cache line's boundary
  bool fenced = false;                   ///< the last datum is followed by a page that cannot be read
  bool bottom = false;                   ///< MPI gets MPI_BOTTOM, and types that hold absolute addresses
  std::optional<gpu_test::Where> where;  ///< in place of what --memory says
};

/// Room for some blocks, whose gaps and margins hold a filler.
class Buffer {
 public:
  Buffer(std::vector<Block> blocks, Placement placement, unsigned char filler);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const std::vector<Block>& blocks() const { return blocks_; }

  /// What to pass to MPI as the buffer, and in place of a block's type.
  void* address() const { return placement_.bottom ? MPI_BOTTOM : programs_origin(); }
  MPI_Datatype type_for_call(MPI_Datatype type);

  void write(const Block& block, const Bytes& bytes);
  Bytes read(const Block& block) const;

  /// Erases the blocks, and says where anything else was written; empty if nowhere.
  std::string find_stray_write();

 private:
  unsigned char* programs_origin() const { return programs_ ? programs_->data() + (origin_ - storage_) : origin_; }

  std::vector<Block> blocks_;
  Placement placement_;
  unsigned char filler_;
  TypePool absolute_types_;
  unsigned char* storage_ = nullptr;
  std::size_t storage_bytes_ = 0;
  unsigned char* origin_ = nullptr;
  /// If set, MPI gets this, and the storage is the test's copy of it.
  std::optional<gpu_test::ProgramMemory> programs_;
};

}  // namespace tutti::mpi_test
