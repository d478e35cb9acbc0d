#include "mpi/face/profile/huddle.hpp"

#include "mpi/face/runtime.hpp"

namespace tutti::mpi {

// Every MPI has tags up to 32767, and the merge at the end takes 0.
Huddle::Huddle(MPI_Comm world, std::span<const int> members, int place, std::uint64_t name,
               std::chrono::nanoseconds patience)
    : world_(world),
      members_(members),
      place_(place),
      tag_(static_cast<int>(1 + name % 32767)),
      deadline_(std::chrono::steady_clock::now() + patience) {}

void Huddle::maximize(std::span<std::int64_t> values) const {
  // Up a binomial tree, and down again.
  const int size = static_cast<int>(members_.size());
  std::vector<std::int64_t> own(values.begin(), values.end());
  std::vector<std::int64_t> heard(values.size());
  int distance = 1;
  for (; distance < size && (place_ & distance) == 0; distance *= 2) {
    if (place_ + distance >= size) continue;
    transfer(false, place_ + distance, heard);
    std::ranges::transform(own, heard, own.begin(), std::ranges::max);
  }
  if (place_ > 0) {
    transfer(true, place_ - distance, own);
    transfer(false, place_ - distance, own);
  }
  while ((distance /= 2) > 0) {
    if (place_ + distance < size) transfer(true, place_ + distance, own);
  }
  std::ranges::copy(own, values.begin());
}

void Huddle::transfer(bool sends, int place, std::vector<std::int64_t>& message) const {
  const int bytes = static_cast<int>(std::span(message).size_bytes());
  MPI_Request request = host.null_request;
  int code = sends ? host.Isend(message.data(), bytes, host.byte_type, members_[place], tag_, world_, &request)
                   : host.Irecv(message.data(), bytes, host.byte_type, members_[place], tag_, world_, &request);
  int done = 0;
  MPI_Status status{};
  Waiter(runtime->engine.get().waiting()).until([&] {
    if (code == MPI_SUCCESS) code = host.Test(&request, &done, &status);
    return code != MPI_SUCCESS || done != 0 || std::chrono::steady_clock::now() > deadline_;
  });
  int received = bytes;
  if (code == MPI_SUCCESS && done != 0 && !sends) host.Get_count(&status, host.byte_type, &received);
  if (code == MPI_SUCCESS && done != 0 && received == bytes) return;
  if (code == MPI_SUCCESS && done == 0) {
    if (!sends) host.Cancel(&request);
    host.Request_free(&request);
    // The host may still use it.
    static_cast<void>(new std::vector(std::move(message)));
  }
  throw Missed{};
}

}  // namespace tutti::mpi
