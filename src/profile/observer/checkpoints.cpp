#include "profile/observer/checkpoints.hpp"

#include "base/quiet_thread.hpp"

namespace tutti::mpi {

Checkpoints::Checkpoints(profile::PartialProfile partial, int rank, int size, std::function<profile::Profile()> take)
    : partial_(std::move(partial)),
      rank_(rank),
      size_(size),
      take_(std::move(take)),
      thread_(start_quiet_thread([this] { run(); })) {}

void Checkpoints::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  stopped_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Checkpoints::run() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  // A job writes at most 50 files a second, and a rank spends at most a five-hundredth of its time on them.
  const Clock::duration shortest = std::max<Clock::duration>(200ms, size_ * 20ms);
  const Clock::time_point start = Clock::now();
  std::unique_lock lock(mutex_);
  for (Clock::duration pause = shortest; !stopped_.wait_for(lock, pause, [&] { return is_stopped_; });) {
    const Clock::time_point now = Clock::now();
    partial_.write(rank_, size_, take_());
    const Clock::duration cost = std::min<Clock::duration>(500 * (Clock::now() - now), 2 * (now - start));
    pause = std::max({shortest, std::min<Clock::duration>((now - start) / 20, 1min), cost});
  }
}

}  // namespace tutti::mpi
