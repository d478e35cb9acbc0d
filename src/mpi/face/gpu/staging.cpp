#include "mpi/face/gpu/staging.hpp"

namespace tutti::mpi {
namespace {

using Block = Buffers::Block;
using Piece = gpu::StagingBuffer::Piece;

/// Long enough for a copy to reach the speed of the bus.
constexpr std::size_t usual_chunk_bytes = mib;

bool is_dense(const Datatype& type) {
  return type.array.is_run() && type.array.offset() == 0 && type.extent == static_cast<std::ptrdiff_t>(type.bytes);
}

bool is_reduction(const Buffers& buffers) {
  return buffers.signature.kind == Signature::Kind::collective && is_reduction(buffers.rule.collective);
}

/// The blocks as pieces. With `joins`, those that follow each other in memory become one.
std::vector<Piece> pieces_of(const Buffers& buffers, const Buffers::Side& side, std::span<const Block> blocks,
                             bool joins) {
  std::vector<Piece> pieces;
  Block open;
  std::pair<bool, bool> open_use;
  for (int index = 0; index < side.length; ++index) {
    const Block& block = blocks[index];
    if (block.type == nullptr) continue;
    const bool is_own = index == side.own_block;
    const std::pair use((side.is_read || is_own) && side.has_peer(index),
                        side.is_written && !is_own && side.has_peer(index));
    gpu::Gpu* gpu = side.positions.blocks == Signature::Side::Blocks::typed ? buffers.owner_of(block.hull()) : side.gpu;
    if (joins && block.type == open.type && use == open_use && gpu == pieces.back().gpu &&
        block.base == shifted(open.base, open.count * block.type->extent)) {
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

/// A reduction keeps its datatype, by which the operator is chosen, so its copy needs the same gaps.
const void* mirror(gpu::StagingBuffer& staging_buffer, const Block& whole) {
  // An operator may assign whole structures, padding and all.
  const std::ptrdiff_t margin = std::min<std::ptrdiff_t>(std::abs(whole.type->extent), 8 * kib);
  const Buffers::Hull hull = whole.hull();
  return shifted(whole.base, staging_buffer.mirror(shifted(hull.begin, -margin), shifted(hull.end, margin)));
}

}  // namespace

Staging::Staging(const Buffers& buffers, const Words& words) : arguments_(words, buffers.operands) {
  choose_leeway(buffers);
  Buffers::Side receive = buffers.receive;
  if (buffers.signature.kind == Signature::Kind::message && receive.gpu != nullptr) {
    // MPICH leaves the status of these empty, so what the message does not fill must hold what it held.
    trusts_status_ =
        buffers.target.function != Function::Isendrecv && buffers.target.function != Function::Isendrecv_replace;
    receive.is_read |= !trusts_status_ && receive.is_written;
    if (buffers.signature.mode == Mode::blocking) status_ = buffers.operands.status(buffers.result_at());
    if (buffers.signature.mode == Mode::blocking && status_ == MPI_STATUS_IGNORE)
      arguments_.set_pointer(buffers.result_at(), status_ = &own_status_);
  }
  replace(buffers, buffers.send, send_);
  replace(buffers, receive, receive_);
  if (chunk_bytes_ == 0) return;
  gpu::StagingBuffer* both = receive_ ? &*receive_ : nullptr;
  copy_pipeline_.emplace(send_                                    ? &*send_
                         : receive.is_read || buffers.is_in_place ? both
                                                                  : nullptr,
                         receive.is_written ? both : nullptr, chunk_bytes_);
}

void Staging::choose_leeway(const Buffers& buffers) {
  const Settings& settings = runtime->settings;
  const auto& [send, receive] = std::tie(buffers.send, buffers.receive);
  if (buffers.signature.kind == Signature::Kind::message) {
    if (!has_rendezvous() || settings.gpu_ipc_bytes == 0) return;
    pulls_message_ = receive.gpu != nullptr && receive.is_written;
    using enum Function;
    const Function function = buffers.target.function;
    shows_message_ = send.gpu != nullptr && send.is_read &&
                     (function == Send || function == Isend || function == Send_init || function == Sendrecv ||
                      function == Isendrecv) &&
                     buffers.block(send, 0).buffer().bytes >= std::max(settings.gpu_ipc_bytes, Outbound::least_bytes);
    return;
  }
  const Collective collective = buffers.rule.collective;
  if (buffers.signature.kind != Signature::Kind::collective || buffers.signature.mode != Mode::blocking ||
      buffers.communicator->refusal != Refusal::beyond_node || !has_equal_blocks(collective) ||
      (buffers.is_in_place && collective == Collective::reduce_scatter_block))
    return;
  const Block block = buffers.block(send.gpu != nullptr ? send : receive, 0);
  const std::size_t chunk_bytes = settings.segment_bytes != 0 ? settings.segment_bytes : usual_chunk_bytes;
  if (block.buffer().bytes > chunk_bytes && (!is_reduction(buffers) || is_dense(*block.type)))
    chunk_bytes_ = chunk_bytes;
}

void Staging::replace(const Buffers& buffers, const Buffers::Side& side,
                      std::optional<gpu::StagingBuffer>& staging_buffer) {
  if (side.gpu == nullptr) return;
  std::vector<Block> blocks(side.length);
  for (int index = 0; index < side.length; ++index) blocks[index] = buffers.block(side, index);
  staging_buffer.emplace(*side.gpu, pieces_of(buffers, side, blocks, chunk_bytes_ == 0));
  arguments_.set_pointer(side.positions.buffer, staging_buffer->data());
  if (!is_reduction(buffers)) return describe_packed(buffers, side, blocks);
  if (!is_dense(*blocks[0].type))
    arguments_.set_pointer(side.positions.buffer,
                           mirror(*staging_buffer, {blocks[0].base, blocks[0].count * side.length, blocks[0].type}));
}

void Staging::describe_packed(const Buffers& buffers, const Buffers::Side& side, std::span<const Block> blocks) {
  const Signature::Side& at = side.positions;
  const bool is_typed = at.blocks == Signature::Side::Blocks::typed;
  const Block& sample = *std::ranges::find_if(blocks, [](const Block& block) { return block.type != nullptr; });
  if (!is_typed && !is_dense(*sample.type)) {
    const std::size_t bytes = sample.buffer().bytes;
    if (buffers.signature.kind == Signature::Kind::message && std::in_range<int>(bytes)) {
      arguments_.set_count(at.count, static_cast<int>(bytes));
      arguments_.set_type(at.type, host.byte_type);
    } else {
      // Hosts cut a collective's messages by whole elements, so those keep their size.
      arguments_.set_type(at.type, arguments_.make_run(sample.type->bytes));
    }
  }
  if (!at.is_list()) return;

  std::vector<MPI_Count> counts;
  std::vector<MPI_Count> displacements;
  std::vector<MPI_Datatype> types;
  MPI_Count end = 0;
  for (const Block& block : blocks) {
    const MPI_Count length = is_typed ? static_cast<MPI_Count>(block.buffer().bytes) : block.count;
    const MPI_Count start = std::exchange(end, end + length);
    // A type can reach where an int cannot.
    const bool is_far = is_typed && length > 0 && !std::in_range<int>(end);
    counts.push_back(is_far ? 1 : length);
    displacements.push_back(is_far || length == 0 ? 0 : start);
    types.push_back(is_far ? arguments_.make_run(length, start) : host.byte_type);
  }
  if (is_typed && buffers.signature.kind == Signature::Kind::neighbourhood) {
    arguments_.set_addresses(at.displacements(), displacements);
  } else {
    arguments_.set_counts(at.displacements(), displacements);
  }
  if (!is_typed) return;
  arguments_.set_counts(at.count, counts);
  arguments_.set_types(at.type, types);
}

Leeway::Terms Staging::terms() {
  return {.outgoing = shows_message_ ? &*send_ : nullptr,
          .incoming = pulls_message_ ? &*receive_ : nullptr,
          .feed = copy_pipeline_ ? &*copy_pipeline_ : nullptr};
}

void Staging::prepare() {
  if (std::exchange(is_prepared_, true)) return;
  if (send_) send_->renew();
  if (receive_) receive_->renew();
  if (copy_pipeline_) return;
  if (send_ && !shows_message_) send_->start_filling();
  if (receive_) receive_->start_filling();
}

void Staging::fill() {
  prepare();
  is_prepared_ = false;
  ++devices->gpus->counts.staged;
  if (copy_pipeline_) return;
  if (send_ && !shows_message_) send_->fill();
  if (receive_) receive_->fill();
}

void Staging::deliver(int code, const MPI_Status* status) {
  if (!receive_) return;
  const int error_class = class_of(code);
  if (!trusts_status_) return error_class == MPI_SUCCESS ? receive_->drain() : void();

  int is_cancelled = 0;
  MPI_Count bytes = 0;
  if (error_class != MPI_SUCCESS && error_class != MPI_ERR_TRUNCATE) return;
  host.Test_cancelled(status, &is_cancelled);
  host.Get_elements_x(status, host.byte_type, &bytes);
  if (is_cancelled == 0 && bytes > 0) receive_->drain(bytes);
}

}  // namespace tutti::mpi
