#include "profile/observer/timed_exchange.hpp"

#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {

// Every MPI has tags up to 32767, and the merge at the end takes 0.
TimedExchange::TimedExchange(CommHandle world, std::span<const int> members, int place, std::uint64_t name,
                             std::chrono::nanoseconds patience)
    : world_(world),
      members_(members),
      place_(place),
      tag_(static_cast<int>(1 + name % 32767)),
      deadline_(std::chrono::steady_clock::now() + patience) {}

void TimedExchange::maximize(std::span<std::int64_t> values) const {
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

void TimedExchange::transfer(bool sends, int place, std::vector<std::int64_t>& message) const {
  const int bytes = static_cast<int>(std::span(message).size_bytes());
  RequestHandle request = abi.null_request;
  int code = sends ? native.Isend(message.data(), bytes, abi.byte_type, members_[place], tag_, world_, &request)
                   : native.Irecv(message.data(), bytes, abi.byte_type, members_[place], tag_, world_, &request);
  int done = 0;
  Status status{};
  Waiter(runtime->engine.get().waiting()).until([&] {
    if (code == success) code = native.Test(&request, &done, &status);
    return code != success || done != 0 || std::chrono::steady_clock::now() > deadline_;
  });
  int received = bytes;
  if (code == success && done != 0 && !sends) native.Get_count(&status, abi.byte_type, &received);
  if (code == success && done != 0 && received == bytes) return;
  if (code == success && done == 0) {
    if (!sends) native.Cancel(&request);
    native.Request_free(&request);
    // The MPI may still use it.
    static_cast<void>(new std::vector(std::move(message)));
  }
  throw Missed{};
}

}  // namespace tutti::mpi
