#pragma once

#include <deque>
#include <span>

#include "gpu/exported_buffer.hpp"
#include "kernels/device_memory.hpp"

namespace tutti::gpu {

/// The send or receive side of a call, copied to pinned host memory, where the CPU and the network can work on it. The
/// blocks lie there packed, one after the other.
class StagingBuffer final : public DeviceMemory {
 public:
  struct Piece {
    Buffer buffer;
    Gpu* gpu = nullptr;  ///< null if the buffer is in host memory
    // How much of the buffer the call reads and writes.
    std::size_t input_bytes = 0;
    std::size_t output_bytes = 0;
  };

  /// The pinned memory comes from the pool of `home`. The pieces' layouts are copied.
  StagingBuffer(Gpu& home, std::span<const Piece> pieces);
  StagingBuffer(const StagingBuffer&) = delete;
  StagingBuffer& operator=(const StagingBuffer&) = delete;
  ~StagingBuffer() = default;

  std::byte* data() const { return packed_.get(); }
  Gpu& home() const { return home_; }
  std::size_t longest_bytes() const;

  /// Keeps a mirror: a second host copy of the only piece, with the layout that the program's buffer has between these
  /// addresses. Returns the mirror's distance from the program's buffer.
  std::ptrdiff_t mirror(const std::byte* begin, const std::byte* end);

  /// Queue the copies of the same range of every piece, to host memory or back.
  void fetch(Span span);
  void deliver(Span span);

  /// Forgets the last round of a persistent request.
  void renew();
  /// Queues the copies to host memory that `fill` will wait for.
  void start_filling();
  /// The receiver has finished with what was exported.
  void end_exporting();
  /// Queues the copies back of all bytes before `end` that have not been copied back yet.
  void drain(std::size_t end = SIZE_MAX);

  bool is_exportable() const override { return goes_to_gpu; }
  void start_exporting() override;
  bool export_to(IpcHandle& ipc_handle) override;
  void fill() override;
  void stream(std::size_t chunk_bytes, FunctionRef<void(const Block&, Span)> take) override;
  void offer(std::size_t end) override;
  StagingPipeline* pipeline() override { return copy_pipeline; }
  bool start_pull(const IpcHandle& ipc_handle, std::size_t bytes) override;
  void finish_pull() override {
    if (home_.is_busy()) home_.finish();
  }

  bool goes_to_gpu = false;    ///< the buffer holds a message that should go from GPU to GPU
  bool is_persistent = false;  ///< it may be filled again
  StagingPipeline* copy_pipeline = nullptr;

 private:
  struct Kept : Piece {
    Layout layout;
    End end;
    std::size_t offset = 0;
  };

  enum class State : std::uint8_t { empty, filling, filled };

  Buffer mirrored() const;

  Gpu& home_;
  std::deque<Kept> pieces_;
  Block packed_;
  std::unique_ptr<std::byte[]> mirror_;
  std::ptrdiff_t mirror_shift_ = 0;
  Block outbox_;  ///< the packed copy of the message, if that is what is exported
  std::optional<ExportedBuffer> exported_;
  std::mutex filling_;
  State state_ = State::empty;
  std::size_t delivered_ = 0;
};

}  // namespace tutti::gpu
