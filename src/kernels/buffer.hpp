#pragma once

#include <algorithm>
#include <cstddef>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"
#include "kernels/device_memory.hpp"
#include "kernels/layout.hpp"

namespace tutti {

/// A range of a message's bytes.
struct Span {
  std::size_t position = 0;
  std::size_t bytes = 0;

  /// Piece `index` of a message that is cut into equal pieces. It is empty past the end.
  [[gnu::always_inline]] static Span piece(std::size_t index, std::size_t piece_bytes, std::size_t total_bytes) {
    const std::size_t start = std::min(index * piece_bytes, total_bytes);
    return {start, std::min(piece_bytes, total_bytes - start)};
  }

  std::size_t end() const { return position + bytes; }
};

/// A message in the caller's memory, seen as a stream of `bytes` bytes whatever its layout.
struct Buffer {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  const Layout* layout = nullptr;  ///< null if the bytes are one contiguous run at `data`
  /// The kind of memory: null for host memory. Otherwise `data` is the staging copy of a message in GPU memory.
  DeviceMemory* device = nullptr;

  /// Copies a message from the GPU into its staging copy, if it has one. Needed before the CPU reads a send buffer.
  void fill() const {
    if (device != nullptr) [[unlikely]]
      device->fill();
  }

  bool is_run() const { return __builtin_expect(layout == nullptr, true); }
  bool starts_like(const Buffer& other) const { return data == other.data && layout == other.layout; }

  /// The layout as a Grid, if it is that regular.
  std::optional<Grid> grid() const { return is_run() ? Grid{.run_bytes = bytes} : layout->grid(bytes); }

  [[gnu::always_inline]] void read(std::size_t position, std::byte* to, std::size_t some) const {
    is_run() ? copy_bytes(to, shifted(data, position), some) : layout->pack(data, position, to, some);
  }

  [[gnu::always_inline]] void write(std::size_t position, const std::byte* from, std::size_t some) const {
    is_run() ? copy_bytes(shifted(data, position), from, some) : layout->unpack(data, position, from, some);
  }

  /// Writes as much of `span` as there is room for.
  [[gnu::always_inline]] void write_within(Span span, const std::byte* from) const {
    if (span.position < bytes) write(span.position, from, std::min(span.bytes, bytes - span.position));
  }

  /// A contiguous view of `some` bytes from `position` on: where they are, or else packed into `scratch`.
  [[gnu::always_inline]] const std::byte* view(std::size_t position, std::size_t some, std::byte* scratch) const {
    if (is_run()) return shifted(data, position);
    layout->pack(data, position, scratch, some);
    return scratch;
  }
};

/// A buffer with its own copy of the layout, since the program may free a datatype while a request uses it.
class KeptBuffer : public Buffer {
 public:
  KeptBuffer() = default;
  KeptBuffer(const KeptBuffer&) = delete;
  KeptBuffer& operator=(const KeptBuffer&) = delete;

  [[gnu::always_inline]] void keep(const Buffer& buffer) {
    static_cast<Buffer&>(*this) = buffer;
    if (!buffer.is_run()) keep_layout();
  }
  [[gnu::always_inline]] void forget_layout() {
    if (!is_run()) [[unlikely]]
      kept_ = {};
  }

 private:
  [[gnu::noinline]] void keep_layout() { layout = &(kept_ = *layout); }

  Layout kept_;
};

/// Copies `bytes` bytes at the same position of two messages, of which neither is contiguous.
[[gnu::noinline]] inline void copy_between_layouts(const Buffer& to, const Buffer& from, std::size_t position,
                                                   std::size_t bytes) {
  std::byte bounce[4 * kib];
  for (const std::size_t end = position + bytes; position < end; position += sizeof bounce) {
    const std::size_t some = std::min(sizeof bounce, end - position);
    to.write(position, from.view(position, some, bounce), some);
  }
}

/// Copies `bytes` bytes at the same position of two messages.
[[gnu::always_inline]] inline void copy(const Buffer& to, const Buffer& from, std::size_t position, std::size_t bytes) {
  if (to.starts_like(from)) return;
  if (from.is_run()) return to.write(position, shifted(from.data, position), bytes);
  if (to.is_run()) return from.read(position, shifted(to.data, position), bytes);
  copy_between_layouts(to, from, position, bytes);
}

}  // namespace tutti
