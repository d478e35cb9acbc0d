#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "kernels/buffer.hpp"
#include "kernels/device_memory.hpp"
#include "kernels/grid.hpp"

// The shared memory of point-to-point transfers. Every atomic of the rendezvous protocol is in this file.

namespace tutti {

/// How other ranks can access a send or receive buffer: not at all, by CMA, in the shared heap, or by GPU IPC.
enum class Reach : std::uint8_t { none, kernel, heap, device };

/// The location and layout of a send or receive buffer.
struct BufferSite {
  std::uint64_t address = 0;  ///< in the owner's process, or an offset in the owner's heap
  Grid grid;
};

/// Memory in some rank's heap through which a message is copied.
struct StagingBuffer {
  std::uint64_t offset = 0;
  std::int32_t owner = 0;
  bool is_ping_pong = false;  ///< if so, the receiver keeps the buffer for a message back
};

/// Where one chunk of a message is: in the source (the sender's buffer), in a staging buffer, or delivered. A rank
/// claims a chunk for one copy. Only a refused copy takes a chunk back a state.
class Chunk {
 public:
  enum State : std::uint16_t {
    delivered,       ///< straight from the source; an unused descriptor has only this and `drained`
    held,            ///< in the source, and only the sender may take it
    in_source,       ///< in the source, and any rank that can access it may take it
    leaving_source,  ///< claimed
    staged,
    leaving_stage,  ///< claimed
    drained,        ///< delivered from the staging buffer
  };

  struct Value {
    State state : 4;
    std::uint16_t place : 12;  ///< in the staging buffer, in chunks; or on the sender's copy ring
  };

  static constexpr std::uint16_t first_on_copy_ring = 256;
  /// No chunk is smaller.
  static constexpr std::size_t copy_ring_unit_bytes = 8 * kib;

  Value load() const { return value_.load(std::memory_order_acquire); }
  void store(Value value) { value_.store(value, std::memory_order_release); }

  /// Claims a chunk that was `seen` in the source or in the staging buffer.
  bool claim(Value seen) {
    return seen.state == held ||
           value_.compare_exchange_strong(seen, {seen.state == staged ? leaving_stage : leaving_source, seen.place},
                                          std::memory_order_acquire);
  }

 private:
  std::atomic<Value> value_;
};

/// A value that one rank sets with release order, and others poll with acquire order.
template <class Value>
class SharedValue {
 public:
  Value get() const { return value_.load(std::memory_order_acquire); }
  void set(Value value) { value_.store(value, std::memory_order_release); }

 private:
  std::atomic<Value> value_;
};

/// One message in flight. The first cache line holds all that a small message needs.
struct alignas(2 * line_bytes) SendDescriptor {
  static constexpr std::size_t most_chunks = Chunk::first_on_copy_ring;

  /// Tells the slot's messages apart. The receiver clears it when it needs the descriptor no more.
  SharedValue<std::uint64_t> serial;
  StagingBuffer stage;
  SharedValue<std::int16_t> receiver;
  SharedValue<std::uint16_t> chunk_count;
  std::uint32_t bytes;
  std::uint32_t chunk_bytes;
  Reach source_reach;
  /// Unless `none`, the receiver asks others to deliver chunks to `target`.
  SharedValue<Reach> delivery_request;
  std::array<Chunk, most_chunks> chunks;

  alignas(line_bytes) BufferSite source;
  alignas(line_bytes) BufferSite target;
  std::uint64_t room_bytes;  ///< in the target

  /// For a source on a GPU, which the receiver copies whole or not at all.
  DeviceMemory::IpcHandle ipc_handle;
  SharedValue<bool> is_exported;  ///< the handle is valid, which it is only once the sender has polled
  SharedValue<bool> wants_staging;

  /// The part of a chunk that fits in a buffer with room for `room`.
  Span span_of(int chunk, std::size_t room) const {
    return Span::piece(chunk, chunk_bytes, std::min<std::size_t>(bytes, room));
  }
};

/// A summary of one pass over the states of a message's chunks.
struct ChunkScan {
  struct Find {
    int index = -1;
    Chunk::Value value{};

    explicit operator bool() const { return index >= 0; }
  };

  Find first_in_source;
  Find last_in_source;
  Find first_staged;
  Find last_staged;
  int leaving_source = 0;
  int in_stage = 0;
  int arrived = 0;

  explicit ChunkScan(const SendDescriptor& send_descriptor) {
    for (int index = 0, count = send_descriptor.chunk_count.get(); index < count; ++index) {
      const Find find{index, send_descriptor.chunks[index].load()};
      const Chunk::State state = find.value.state;
      if (state == Chunk::held || state == Chunk::in_source) note(find, first_in_source, last_in_source);
      if (state == Chunk::staged) note(find, first_staged, last_staged);
      leaving_source += state == Chunk::leaving_source;
      in_stage += state == Chunk::staged || state == Chunk::leaving_stage;
      arrived += state == Chunk::delivered || state == Chunk::drained;
    }
  }

  bool needs_source() const { return first_in_source || leaving_source > 0; }

 private:
  static void note(Find find, Find& first, Find& last) {
    if (!first) first = find;
    last = find;
  }
};

/// One rank's send descriptors. The table lies in that rank's heap, and starts as zeros.
struct DescriptorTable {
  static constexpr std::size_t slot_count = 128;

  struct HelpRequest {
    std::uint16_t sender;
    std::uint8_t slot;
    bool is_open;
  };

  SharedValue<bool> copies_by_kernel;     ///< the owner can use CMA
  SharedValue<std::uint32_t> slots_used;  ///< the later slots are untouched
  SharedValue<std::uint64_t> copy_ring;   ///< its offset in the owner's heap, or 0
  /// A message to the owner whose chunks any idle rank may deliver.
  alignas(2 * line_bytes) SharedValue<HelpRequest> help_request;
  std::array<SendDescriptor, slot_count> slots;
};

}  // namespace tutti
