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

void Invitations::invite(int sender) {
  // A call of another thread's may still be under way.
  if (excluded_bytes_ == SIZE_MAX || (early_thread_ != pthread_t{} && early_thread_ != opener_)) return;
  has_invited_ = true;
  const auto [entry, is_new] = sent_.try_emplace(sender, Sent{excluded_bytes_});
  if (!is_new) return;
  auto& [excluded_bytes, request] = entry->second;
  require(native.Issend(&excluded_bytes, sizeof excluded_bytes, abi.byte_type, sender, tag_, world_, &request),
          "MPI_Issend");
}

void Invitations::collect() {
  for (;;) {
    Status status;
    MessageHandle message = abi.null_message;
    int has_come = 0;
    require(native.Improbe(abi.any_source, tag_, world_, &has_come, &message, &status), "MPI_Improbe");
    if (has_come == 0) return;
    require(native.Mrecv(&received_[Statuses(&status).source()], sizeof(std::uint64_t), abi.byte_type, &message,
                         no_status()),
            "MPI_Mrecv");
  }
}

bool Invitations::is_invited(int receiver, std::size_t bytes) {
  if (!received_.contains(receiver)) collect();
  const auto found = received_.find(receiver);
  return found != received_.end() && bytes > found->second;
}

void Invitations::close() {
  const auto await = [&](RequestHandle& request) {
    Waiter({.oversubscribed = true}).until([&] {
      collect();
      int is_done = 0;
      require(native.Test(&request, &is_done, no_status()), "MPI_Test");
      return is_done != 0;
    });
  };
  for (auto& [sender, sent] : sent_) await(sent.request);
  RequestHandle barrier = abi.null_request;
  require(native.Ibarrier(world_, &barrier), "MPI_Ibarrier");
  await(barrier);
}

}  // namespace tutti::mpi
