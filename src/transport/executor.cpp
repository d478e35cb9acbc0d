#include "transport/executor.hpp"

#include "kernels/copy.hpp"

namespace tutti {

Executor::Executor(Transport& transport, std::vector<Address> addresses, int rank, Waiter::Options waiting)
    : transport_(transport), addresses_(std::move(addresses)), rank_(rank), waiter_(waiting) {}

void Executor::start(int lane, Run run) {
  lanes_[lane].run = std::move(run);
  resume(lane);
}

void Executor::post(bool sends, int lane, int tag, int rank, std::span<std::byte> data) {
  if (data.empty()) return;
  const int mailbox = addresses_[sends ? rank : rank_].mailbox;
  const Transport::Transfer transfer{addresses_[rank].job_rank, tag_offset + mailbox * most_lanes + tag, data, lane};
  sends ? transport_.send(transfer) : transport_.receive(transfer);
  ++lanes_[lane].pending;
  ++pending_;
}

void Executor::resume(int lane) {
  Run& run = lanes_[lane].run;
  while (const Step* step = run.schedule.next()) {
    if (step->kind == Step::Kind::wait) {
      if (lanes_[lane].pending > 0) return;
      continue;
    }
    const std::span<std::byte> cells = run.workspace[step->cells];
    if (cells.empty()) continue;
    if (step->has_peer()) {
      post(step->kind == Step::Kind::send, lane, lane, run.node_layout->leader_for(step->peer, run.cast), cells);
    } else if (const std::byte* source = run.workspace[step->source].data(); step->kind == Step::Kind::copy) {
      copy_bytes(cells.data(), source, cells.size());
    } else {
      const bool is_left = step->kind == Step::Kind::reduce_left;
      const void* const operands[] = {is_left ? source : cells.data(), is_left ? cells.data() : source};
      run.reduction->apply(cells.data(), operands, 2, cells.size());
    }
  }
}

bool Executor::advance() {
  if (pending_ == 0) return false;
  const int before = pending_;
  std::array<bool, most_lanes> is_due{};
  std::string failure;
  transport_.poll([&](const Transport::Completion& completion) {
    --pending_;
    is_due[completion.id] = --lanes_[completion.id].pending == 0;
    has_misfit_ |= !completion.fits;
    if (!completion.failure.empty() && failure.empty()) failure = completion.failure;
  });
  if (!failure.empty()) throw Error(failure);
  if (pending_ == before) return false;
  // Resumes the awaited lane first: it has the oldest segment, for which the pipeline waits.
  for (int i = 0; i < most_lanes; ++i) {
    if (const int lane = (awaited_ + i) % most_lanes; is_due[lane]) resume(lane);
  }
  return true;
}

void Executor::await(int lane) {
  awaited_ = lane;
  // Each completion restarts the wait, so that this rank sleeps only if the network makes no progress.
  while (lanes_[lane].pending > 0) waiter_.until([&] { return advance(); });
}

void Executor::clear() {
  transport_.abandon();
  lanes_ = {};
  pending_ = 0;
}

}  // namespace tutti
