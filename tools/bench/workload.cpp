#include "bench/workload.hpp"
#include "native/lookup.hpp"

namespace tutti::tools {
namespace {

// Each mark is below 1024, so an element is below 2^12 and a sum over 2^12 ranks fits a float's 24 bits.
constexpr int mark_mask = 1023;
constexpr int sender_mark(int rank) { return (rank * 37) & mark_mask; }
constexpr int block_mark(int index) { return (index * 211) & mark_mask; }
/// The high bits are folded in so that no two nearby chunks of a pipeline look alike.
constexpr int element_mark(int i) { return (i ^ (i >> 10) ^ (i >> 20)) & mark_mask; }

int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
  int answer = 0;
  question(comm, &answer);
  return answer;
}

}  // namespace

Workload::Workload(const Cell& cell, MPI_Comm comm, gpu::Gpu* gpu)
    : collective_(cell.collective),
      pattern_(cell.pattern),
      comm_(comm),
      rank_(ask(MPI_Comm_rank, comm)),
      ranks_(ask(MPI_Comm_size, comm)),
      elements_(static_cast<int>(cell.block_bytes / element_bytes)),
      marks_below_(ranks_ + 1),
      input_(static_cast<std::size_t>(elements_) * (has_block_per_reader(collective_) ? ranks_ : 1)),
      output_(static_cast<std::size_t>(elements_) * (receives_from_each(collective_) ? ranks_ : 1)),
      counts_(ranks_, elements_),
      offsets_(ranks_),
      types_(ranks_, MPI_FLOAT) {
  const std::size_t stride = collective_ == Collective::alltoallw ? cell.block_bytes : elements_;
  for (int peer = 0; peer < ranks_; ++peer) {
    marks_below_[peer + 1] = marks_below_[peer] + sender_mark(peer);
    offsets_[peer] = static_cast<int>(stride * peer);
  }
  if (gpu == nullptr) return;
  device_input_.emplace(*gpu, input_.size());
  device_output_.emplace(*gpu, output_.size());
}

bool Workload::sends() const {
  return rank_ == root_ || (collective_ != Collective::bcast && plain_form(collective_) != Collective::scatter);
}

bool Workload::receives() const {
  return rank_ == root_ || (collective_ != Collective::reduce && plain_form(collective_) != Collective::gather);
}

void Workload::prepare() {
  using enum Collective;
  call_mark_ = (call_mark_ + 1) & mark_mask;
  if (++root_ == ranks_) root_ = 0;
  if (!sends()) return;
  float* block = collective_ == bcast ? output_.data() : input_.data();
  const int blocks = has_block_per_reader(collective_) ? ranks_ : 1;
  for (int index = 0; index < blocks; ++index, block += elements_) write_block(block, index);
  if (device_input_) collective_ == bcast ? device_output_->write(output_) : device_input_->write(input_);
}

void Workload::call(Side side) {
  if (!device_input_) return call(side, input_.data(), output_.data());
  if (side == Side::tutti) return call(side, device_input_->on_device(), device_output_->on_device());
  const bool is_bcast = collective_ == Collective::bcast;
  const bool has_data = collective_ != Collective::barrier;
  if (pattern_ == "pingpong" && source() < rank_) {
    // The reply leaves the GPU only once the message has reached it.
    TUTTI_NATIVE(Recv)(device_output_->pinned(), elements_, MPI_FLOAT, source(), 0, comm_, MPI_STATUS_IGNORE);
    device_output_->from_pinned();
    device_input_->to_pinned();
    TUTTI_NATIVE(Send)(device_input_->pinned(), elements_, MPI_FLOAT, source(), 0, comm_);
    return;
  }
  if (has_data && sends()) (is_bcast ? device_output_ : device_input_)->to_pinned();
  call(side, device_input_->pinned(), device_output_->pinned());
  if (has_data && receives() && !(is_bcast && sends())) device_output_->from_pinned();
}

void Workload::call(Side side, const float* in, float* out) {
  using enum Collective;
  if (!pattern_.empty()) return pass_messages(side, in, out);
  const int n = elements_;
  const int* counts = counts_.data();
  const int* offsets = offsets_.data();
  const MPI_Datatype* types = types_.data();
  MPI_Datatype type = MPI_FLOAT;
  const auto either = [&](auto* tutti, auto* host, auto... arguments) {
    (side == Side::tutti ? tutti : host)(arguments..., comm_);
  };
  switch (collective_) {
    case barrier:
      return either(MPI_Barrier, TUTTI_NATIVE(Barrier));
    case bcast:
      return either(MPI_Bcast, TUTTI_NATIVE(Bcast), out, n, type, root_);
    case reduce:
      return either(MPI_Reduce, TUTTI_NATIVE(Reduce), in, out, n, type, MPI_SUM, root_);
    case allreduce:
      return either(MPI_Allreduce, TUTTI_NATIVE(Allreduce), in, out, n, type, MPI_SUM);
    case gather:
      return either(MPI_Gather, TUTTI_NATIVE(Gather), in, n, type, out, n, type, root_);
    case gatherv:
      return either(MPI_Gatherv, TUTTI_NATIVE(Gatherv), in, n, type, out, counts, offsets, type, root_);
    case scatter:
      return either(MPI_Scatter, TUTTI_NATIVE(Scatter), in, n, type, out, n, type, root_);
    case scatterv:
      return either(MPI_Scatterv, TUTTI_NATIVE(Scatterv), in, counts, offsets, type, out, n, type, root_);
    case allgather:
      return either(MPI_Allgather, TUTTI_NATIVE(Allgather), in, n, type, out, n, type);
    case allgatherv:
      return either(MPI_Allgatherv, TUTTI_NATIVE(Allgatherv), in, n, type, out, counts, offsets, type);
    case alltoall:
      return either(MPI_Alltoall, TUTTI_NATIVE(Alltoall), in, n, type, out, n, type);
    case alltoallv:
      return either(MPI_Alltoallv, TUTTI_NATIVE(Alltoallv), in, counts, offsets, type, out, counts, offsets, type);
    case alltoallw:
      return either(MPI_Alltoallw, TUTTI_NATIVE(Alltoallw), in, counts, offsets, types, out, counts, offsets, types);
    case reduce_scatter:
      return either(MPI_Reduce_scatter, TUTTI_NATIVE(Reduce_scatter), in, out, counts, type, MPI_SUM);
    case reduce_scatter_block:
      return either(MPI_Reduce_scatter_block, TUTTI_NATIVE(Reduce_scatter_block), in, out, n, type, MPI_SUM);
    case scan:
      return either(MPI_Scan, TUTTI_NATIVE(Scan), in, out, n, type, MPI_SUM);
    case exscan:
      return either(MPI_Exscan, TUTTI_NATIVE(Exscan), in, out, n, type, MPI_SUM);
  }
}

int Workload::source() const {
  return pattern_ == "pingpong" ? std::min(rank_ ^ 1, ranks_ - 1) : (rank_ + ranks_ - 1) % ranks_;
}

void Workload::pass_messages(Side side, const float* in, float* out) const {
  const bool is_tuttis = side == Side::tutti;
  const int from = source();
  if (pattern_ == "pingpong" && from != rank_) {
    const auto send = [&] { (is_tuttis ? MPI_Send : TUTTI_NATIVE(Send))(in, elements_, MPI_FLOAT, from, 0, comm_); };
    if (rank_ < from) send();
    (is_tuttis ? MPI_Recv : TUTTI_NATIVE(Recv))(out, elements_, MPI_FLOAT, from, 0, comm_, MPI_STATUS_IGNORE);
    if (rank_ > from) send();
    return;
  }
  const int to = from == rank_ ? rank_ : (rank_ + 1) % ranks_;
  std::array<MPI_Request, 2> requests{};
  (is_tuttis ? MPI_Irecv : TUTTI_NATIVE(Irecv))(out, elements_, MPI_FLOAT, from, 0, comm_, &requests[0]);
  (is_tuttis ? MPI_Isend : TUTTI_NATIVE(Isend))(in, elements_, MPI_FLOAT, to, 0, comm_, &requests[1]);
  (is_tuttis ? MPI_Waitall : TUTTI_NATIVE(Waitall))(2, requests.data(), MPI_STATUSES_IGNORE);
}

bool Workload::is_right() {
  using enum Collective;
  if (collective_ == barrier || !receives()) return true;
  if (device_output_) device_output_->read(output_);
  const int index = has_block_per_reader(collective_) ? rank_ : 0;
  const float* block = output_.data();
  if (!pattern_.empty()) return holds(block, 0, 1, sender_mark(source()));
  if (receives_from_each(collective_)) {
    for (int sender = 0; sender < ranks_; ++sender, block += elements_) {
      if (!holds(block, index, 1, sender_mark(sender))) return false;
    }
    return true;
  }
  if (collective_ == bcast || collective_ == scatter || collective_ == scatterv) {
    return holds(block, index, 1, sender_mark(root_));
  }
  int senders = ranks_;
  if (collective_ == scan) senders = rank_ + 1;
  if (collective_ == exscan) senders = rank_;
  return senders == 0 || holds(block, index, senders, marks_below_[senders]);
}

void Workload::write_block(float* block, int index) const {
  const int shared = call_mark_ + sender_mark(rank_) + block_mark(index);
  for (int i = 0; i < elements_; ++i) block[i] = static_cast<float>(shared + element_mark(i));
}

bool Workload::holds(const float* block, int index, int senders, int sender_marks) const {
  const auto shared = static_cast<float>(senders * (call_mark_ + block_mark(index)) + sender_marks);
  const auto weight = static_cast<float>(senders);
  int wrong = 0;  // counted without an early exit, so that the loop is vectorized
  for (int i = 0; i < elements_; ++i) wrong += block[i] != shared + weight * static_cast<float>(element_mark(i));
  return wrong == 0;
}

}  // namespace tutti::tools
