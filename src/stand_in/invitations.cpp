#include "stand_in/invitations.hpp"

#include "base/waiter.hpp"

namespace tutti::mpi {

void Invitations::note_early_call(std::size_t bytes) {
  if (pthread_t known = early_thread_;
      known != pthread_self() &&
      (known != pthread_t{} || !early_thread_.compare_exchange_strong(known, pthread_self())))
    bytes = SIZE_MAX;
  for (std::size_t known = excluded_bytes_; known < bytes && !excluded_bytes_.compare_exchange_weak(known, bytes);) {
  }
}

bool Invitations::may_invite() const {
  // A call of another thread's may still be under way.
  return excluded_bytes_ != SIZE_MAX && (early_thread_ == pthread_t{} || early_thread_ == opener_);
}

void Invitations::invite(int sender, std::uint32_t credits) {
  has_invited_ = true;
  std::deque<Sent>& sent = sent_[sender];
  while (!sent.empty() && has_ended(sent.front().request)) sent.pop_front();
  auto& [invitation, request] = sent.emplace_back(Sent{{excluded_bytes_, credits}});
  require(native.Issend(&invitation, sizeof invitation, abi.byte_type, sender, tag_, world_, &request), "MPI_Issend");
}

void Invitations::collect() {
  for (;;) {
    Status status;
    MessageHandle message = abi.null_message;
    int has_come = 0;
    require(native.Improbe(abi.any_source, tag_, world_, &has_come, &message, &status), "MPI_Improbe");
    if (has_come == 0) return;
    require(
        native.Mrecv(&received_[Statuses(&status).source()], sizeof(Invitation), abi.byte_type, &message, no_status()),
        "MPI_Mrecv");
  }
}

std::optional<std::uint32_t> Invitations::credits_from(int receiver, std::size_t bytes) {
  collect();
  const auto found = received_.find(receiver);
  if (found == received_.end() || bytes <= found->second.excluded_bytes) return std::nullopt;
  return found->second.credits;
}

void Invitations::close() {
  const auto await = [&](RequestHandle& request) {
    Waiter({.oversubscribed = true}).until([&] {
      collect();
      return has_ended(request);
    });
  };
  for (auto& [sender, sent] : sent_)
    for (Sent& each : sent) await(each.request);
  RequestHandle barrier = abi.null_request;
  require(native.Ibarrier(world_, &barrier), "MPI_Ibarrier");
  await(barrier);
}

}  // namespace tutti::mpi
