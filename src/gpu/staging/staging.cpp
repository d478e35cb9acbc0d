#include "gpu/staging/staging.hpp"

#include <algorithm>

#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

using Block = DeviceBuffers::Block;
using Bounds = DeviceBuffers::Bounds;
using Piece = gpu::StagingBuffer::Piece;

/// Long enough for a copy to reach the speed of the bus.
constexpr std::size_t usual_chunk_bytes = mib;

bool is_dense(const Datatype& type) {
  return type.array.is_run() && type.array.offset() == 0 && type.extent == static_cast<std::ptrdiff_t>(type.bytes);
}

/// The blocks as pieces. With `joins`, those that follow each other in memory become one.
std::vector<Piece> pieces_of(const DeviceBuffers& buffers, const DeviceBuffers::Side& side,
                             std::span<const Block> blocks, bool joins) {
  std::vector<Piece> pieces;
  Block open;
  std::pair<bool, bool> open_use;
  for (int index = 0; index < side.blocks; ++index) {
    const Block& block = blocks[index];
    if (block.type == nullptr) continue;
    const bool is_own = index == side.own_block;
    const bool has_peer = side.decoded.has_peer(index);
    const std::pair use((side.is_read || is_own) && has_peer, side.is_written && !is_own && has_peer);
    gpu::Gpu* gpu = side.decoded.at->shape == Shape::typed ? buffers.owner_of(Bounds::of(block)) : side.gpu;
    if (joins && block.type == open.type && use == open_use && gpu == pieces.back().gpu &&
        block.start() == shifted(open.start(), open.count * block.type->extent)) {
      open.count += block.count;
    } else {
      open = block;
      open_use = use;
      pieces.emplace_back();
    }
    const Buffer buffer = open.buffer();
    const std::size_t written_bytes = side.written_count.value_or(open.count) * open.type->bytes;
    pieces.back() = {buffer, gpu, use.first ? buffer.bytes : 0, use.second ? written_bytes : 0};
  }
  return pieces;
}

/// A reduction is not packed, since its operator needs the original datatype. So the copy in host memory has the device
/// buffer's layout, gaps included.
const void* mirror(gpu::StagingBuffer& staged, const Block& whole) {
  // An operator may assign whole structures, padding and all.
  const std::ptrdiff_t margin = std::min<std::ptrdiff_t>(std::abs(whole.type->extent), 8 * kib);
  const Bounds bounds = Bounds::of(whole);
  return shifted(whole.start(), staged.mirror(shifted(bounds.begin, -margin), shifted(bounds.end, margin)));
}

/// For a long collective across nodes, the chunks in which it is staged while it runs. Otherwise 0.
std::size_t pipeline_chunk_bytes(const DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision) {
  const Collective collective = call.signature.collective;
  if (decision.route != Decision::Route::hier_team || !has_equal_blocks(collective) ||
      (buffers.is_in_place && collective == Collective::reduce_scatter_block))
    return 0;
  const Block block = buffers.block(buffers.send.gpu != nullptr ? buffers.send : buffers.receive, 0);
  const std::size_t bytes = runtime->settings.segment_bytes != 0 ? runtime->settings.segment_bytes : usual_chunk_bytes;
  return block.buffer().bytes > bytes && (!is_reduction(collective) || is_dense(*block.type)) ? bytes : 0;
}

}  // namespace

Staging::Staging(const DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision)
    : arguments_(call), chunk_bytes_(pipeline_chunk_bytes(call, buffers, decision)) {
  DeviceBuffers::Side receive = buffers.receive;
  if (call.signature.kind == Kind::message && receive.gpu != nullptr) {
    // MPICH leaves the status of these empty, so what the message does not fill must hold what it held.
    is_received_message_ = call.function != Function::Isendrecv && call.function != Function::Isendrecv_replace;
    receive.is_read |= !is_received_message_ && receive.is_written;
    if (call.signature.mode == Mode::blocking && call.status().are_ignored())
      arguments_.set_pointer(call.signature.status, &own_status_);
  }
  replace(call, buffers, buffers.send, send_);
  replace(call, buffers, receive, receive_);
  if (send_ && call.signature.kind == Kind::message && buffers.send.is_read) {
    const std::size_t bytes = call.data.send.first.bytes;
    send_->goes_to_gpu =
        decision.route == Decision::Route::node_message && prefers_ipc(*buffers.send.gpu, bytes, bytes);
    send_->is_persistent = call.signature.mode == Mode::persistent;
    is_sent_on_demand_ = send_->goes_to_gpu || (stand_ins != nullptr && stand_ins->may_pipeline(bytes));
  }
  if (chunk_bytes_ == 0) return;

  gpu::StagingBuffer* both = receive_ ? &*receive_ : nullptr;
  gpu::StagingBuffer* input = send_ ? &*send_ : receive.is_read || receive.own_block >= 0 ? both : nullptr;
  pipeline_.emplace(input, receive.is_written ? both : nullptr, chunk_bytes_);
  if (send_) send_->copy_pipeline = &*pipeline_;
  if (receive_) receive_->copy_pipeline = &*pipeline_;
}

void Staging::replace(const DecodedCall& call, const DeviceBuffers& buffers, const DeviceBuffers::Side& side,
                      std::optional<gpu::StagingBuffer>& staged) {
  if (side.gpu == nullptr) return;
  std::vector<Block> blocks(side.blocks);
  for (int index = 0; index < side.blocks; ++index) blocks[index] = buffers.block(side, index);
  staged.emplace(*side.gpu, pieces_of(buffers, side, blocks, chunk_bytes_ == 0));

  const Signature::Side& at = *side.decoded.at;
  arguments_.set_pointer(at.buffer, staged->data());
  if (call.signature.op < 0) return describe_packed(call.signature.kind, at, blocks);
  Block whole = blocks[0];
  whole.count *= side.blocks;
  if (!is_dense(*whole.type)) arguments_.set_pointer(at.buffer, mirror(*staged, whole));
}

void Staging::describe_packed(Kind kind, const Signature::Side& at, std::span<const Block> blocks) {
  const bool is_typed = at.shape == Shape::typed;
  const Block& sample = *std::ranges::find_if(blocks, [](const Block& block) { return block.type != nullptr; });
  if (!is_typed && !is_dense(*sample.type)) {
    const std::size_t bytes = sample.buffer().bytes;
    const bool counts_bytes = kind == Kind::message && std::in_range<int>(bytes);
    if (counts_bytes) arguments_.words[at.count] = bytes;
    // MPIs cut a collective's messages by whole elements, so those keep their size.
    arguments_.words[at.type] = (counts_bytes ? abi.byte_type : arguments_.make_run(sample.type->bytes)).word;
  }
  if (!at.is_list()) return;

  std::vector<Count> counts;
  std::vector<Count> displacements;
  std::vector<TypeHandle> types;
  Count end = 0;
  for (const Block& block : blocks) {
    const Count length = is_typed ? static_cast<Count>(block.buffer().bytes) : block.count;
    const Count start = std::exchange(end, end + length);
    // A type can reach where an int cannot.
    const bool is_far = is_typed && length > 0 && !std::in_range<int>(end);
    counts.push_back(is_far ? 1 : length);
    displacements.push_back(is_far || length == 0 ? 0 : start);
    types.push_back(is_far ? arguments_.make_run(length, start) : abi.byte_type);
  }
  if (is_typed && kind == Kind::neighbourhood) {
    arguments_.set_addresses(at.displacements, displacements);
  } else {
    arguments_.set_counts(at.displacements, displacements);
  }
  if (!is_typed) return;
  arguments_.set_counts(at.count, counts);
  arguments_.set_types(at.type, types);
}

void Staging::mark_buffers(Call& data) {
  if (send_) data.send.first.device = &*send_;
  if (receive_) data.receive.first.device = &*receive_;
}

void Staging::prepare() {
  if (std::exchange(is_prepared_, true)) return;
  if (send_) send_->renew();
  if (receive_) receive_->renew();
  if (pipeline_) return;
  if (send_ && !is_sent_on_demand_) send_->start_filling();
  if (receive_) receive_->start_filling();
}

void Staging::fill() {
  prepare();
  is_prepared_ = false;
  ++devices->gpus->counts.staged;
  if (pipeline_) return;
  if (send_ && !is_sent_on_demand_) send_->fill();
  if (receive_) receive_->fill();
}

void Staging::deliver(const progress::Completion& completion) {
  if (send_) send_->end_exporting();
  if (!receive_) return;
  const int error_class = class_of(error_code_of(completion.result));
  if (!is_received_message_) return error_class == success ? receive_->drain() : void();
  if ((error_class == success || error_class == abi.err_truncate) && !completion.is_cancelled)
    receive_->drain(completion.bytes);
}

}  // namespace tutti::mpi
