#include "gpu/staging_buffer.hpp"

#include <bit>
#include <utility>

#include "base/scope_exit.hpp"
#include "gpu/copy_pipeline.hpp"

namespace tutti::gpu {
namespace {

constexpr Span everything{0, SIZE_MAX};

/// The part of `span` that lies before `end`.
Span before(std::size_t end, Span span) {
  return {span.position, span.position < end ? std::min(span.bytes, end - span.position) : 0};
}

}  // namespace

StagingBuffer::StagingBuffer(Gpu& home, std::span<const Piece> pieces) : home_(home) {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces) {
    const std::size_t offset = std::exchange(bytes, bytes + piece.buffer.bytes);
    if (piece.input_bytes == 0 && piece.output_bytes == 0) continue;
    Kept& kept = pieces_.emplace_back(Kept{piece});
    kept.offset = offset;
    if (!piece.buffer.is_run()) kept.buffer.layout = &(kept.layout = *piece.buffer.layout);
    if (piece.gpu != nullptr) kept.end = piece.gpu->end_of(piece.buffer);
  }
  packed_ = home.pinned.take(bytes);
}

std::size_t StagingBuffer::longest_bytes() const {
  std::size_t longest = 0;
  for (const Kept& piece : pieces_) longest = std::max(longest, piece.buffer.bytes);
  return longest;
}

std::ptrdiff_t StagingBuffer::mirror(const std::byte* begin, const std::byte* end) {
  // Pages in the gaps are never touched, and so cost nothing.
  mirror_ = std::make_unique_for_overwrite<std::byte[]>(end - begin + line_bytes);
  return mirror_shift_ =
             static_cast<std::ptrdiff_t>(round_up(address_of(mirror_.get()) - address_of(begin), line_bytes));
}

Buffer StagingBuffer::mirrored() const {
  Buffer buffer = pieces_.front().buffer;
  buffer.data = shifted(buffer.data, mirror_shift_);
  return buffer;
}

void StagingBuffer::fetch(Span span) {
  for (const Kept& piece : pieces_) {
    const Span part = before(piece.input_bytes, span);
    if (piece.gpu != nullptr) {
      piece.gpu->copy(End::in(packed_, piece.offset), piece.end, part);
      home_.counts.staged_bytes += part.bytes;
    } else if (part.bytes > 0) {
      piece.buffer.read(part.position, data() + piece.offset + part.position, part.bytes);
    }
  }
}

void StagingBuffer::deliver(Span span) {
  for (const Kept& piece : pieces_) {
    const Span part = before(piece.output_bytes, span);
    if (mirror_ && part.bytes > 0) mirrored().read(part.position, data() + part.position, part.bytes);
    if (piece.gpu != nullptr) {
      piece.gpu->copy(piece.end, End::in(packed_, piece.offset), part);
      home_.counts.staged_bytes += part.bytes;
    } else if (part.bytes > 0) {
      piece.buffer.write(part.position, data() + piece.offset + part.position, part.bytes);
    }
  }
}

void StagingBuffer::renew() {
  state_ = State::empty;
  delivered_ = 0;
}

void StagingBuffer::start_filling() {
  if (state_ != State::empty) return;
  fetch(everything);
  state_ = State::filling;
}

void StagingBuffer::fill() {
  if (copy_pipeline != nullptr) return copy_pipeline->need_all();
  const std::scoped_lock lock(filling_);
  if (state_ == State::filled) return;
  start_filling();
  for (const Kept& piece : pieces_) {
    if (piece.gpu != nullptr && piece.input_bytes > 0 && piece.gpu->is_busy()) piece.gpu->finish();
    if (mirror_) mirrored().write(0, data(), piece.input_bytes);
  }
  state_ = State::filled;
}

void StagingBuffer::stream(std::size_t chunk_bytes, FunctionRef<void(const Block&, Span)> take) {
  const std::size_t bytes = longest_bytes();
  const Block usual = std::exchange(packed_, is_persistent ? home_.pinned.take(bytes) : packed_);
  const ScopeExit end([&] { packed_ = usual; });
  CopyPipeline copies(this, nullptr, chunk_bytes);
  for (std::size_t index = 0; index * chunk_bytes < bytes; ++index) {
    const Span span = Span::piece(index, chunk_bytes, bytes);
    copies.need(span.end());
    take(packed_, span);
  }
}

void StagingBuffer::offer(std::size_t end) {
  if (end <= delivered_) return;
  ++home_.counts.fed;
  drain(end);
  home_.launch();
}

void StagingBuffer::drain(std::size_t end) {
  if (end <= delivered_) return;
  deliver({delivered_, end - delivered_});
  delivered_ = end;
}

void StagingBuffer::start_exporting() {
  const Kept& piece = pieces_.front();
  if (home_.pays_to_open(piece.buffer.bytes, 1) && (exported_ = ExportedBuffer::of(home_, piece.buffer))) return;
  outbox_ = home_.has_kernels() ? home_.scratch.take(ScratchBlock::Use::messages, piece.buffer.bytes) : nullptr;
  if (!outbox_) return void(exported_ = ExportedBuffer::of(home_, piece.buffer));
  exported_ = ExportedBuffer::in_scratch(home_, address_of(outbox_.get()));
  home_.copy(End::in(outbox_), piece.end, {0, piece.buffer.bytes});
}

void StagingBuffer::end_exporting() {
  exported_.reset();
  outbox_.reset();
}

bool StagingBuffer::export_to(IpcHandle& ipc_handle) {
  if (!exported_) return false;
  // Without a copy of Tutti's to wait for, there may still be one of the program's.
  if (home_.is_busy() || !outbox_) home_.finish();
  ipc_handle = std::bit_cast<IpcHandle>(*exported_);
  return true;
}

bool StagingBuffer::start_pull(const IpcHandle& ipc_handle, std::size_t bytes) {
  const std::optional<End> source =
      home_.has_kernels() ? std::bit_cast<ExportedBuffer>(ipc_handle).open(home_) : std::nullopt;
  if (!source) return false;
  home_.copy(pieces_.front().end, *source, {0, bytes}, Gpu::Distance::far);
  delivered_ = SIZE_MAX;
  ++home_.counts.pulled;
  return true;
}

}  // namespace tutti::gpu
