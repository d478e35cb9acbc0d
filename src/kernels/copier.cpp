#include "kernels/copier.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/cpus.hpp"
#include "base/median.hpp"

namespace tutti {
namespace {

constexpr std::size_t bytes_per_sampled_byte = 64;

/// What a reader pays more for data from memory than from a cache that it shares.
constexpr StoreChoice::Penalty warm_penalty{.seconds_per_byte = 0.04e-9};
/// Where cache lines migrate (see `do_lines_migrate`), a cached store seldom has to fetch its line back.
constexpr StoreChoice::Penalty migrating_penalty{.factor = 2.5};
/// For data that would mostly have left the cache anyway: a large result, and an oversubscribed node's staging buffers.
constexpr StoreChoice::Penalty cold_penalty{.factor = 1.3};

void copy_with(bool streaming, std::byte* to, const std::byte* from, std::size_t bytes) {
  if (streaming && bytes >= line_bytes) return copy_kernels.load(std::memory_order_relaxed)->streaming(to, from, bytes);
  copy_bytes(to, from, bytes);
}

/// The time once earlier stores have left the core.
auto settled_time() {
  std::atomic<int> drain = 0;
  drain.exchange(1);
  return std::chrono::steady_clock::now();
}

}  // namespace

void StoreChoice::record(bool streaming, double seconds_per_byte) {
  Samples& samples = streaming ? streamed_ : cached_;
  std::shift_right(samples.begin(), samples.end(), 1);
  samples.front() = seconds_per_byte;
  streams_ = streamed_.back() > 0 && median(cached_) > penalty_.factor * median(streamed_) + penalty_.seconds_per_byte;
}

Copier::Trials Copier::for_staging(bool oversubscribed) {
  return {oversubscribed ? cold_penalty : do_lines_migrate() ? migrating_penalty : warm_penalty, 8 * kib, true};
}

Copier::Trials Copier::for_results() { return {cold_penalty, 128 * kib, false}; }

Copier::Copier(std::string_view stores, Trials trials)
    : trials_(trials), measures_(stores == "auto"), streams_(stores == "streaming"), choice_(trials.penalty) {}

bool Copier::may_stream_within(std::size_t bytes) const {
  return streams_ || (measures_ && since_sample_bytes_ + bytes >= bytes_per_sampled_byte * trials_.bytes);
}

void Copier::copy_large(std::byte* to, const std::byte* from, std::size_t bytes) {
  since_sample_bytes_ += bytes;
  const std::size_t sampled =
      measures_ && since_sample_bytes_ >= bytes_per_sampled_byte * trials_.bytes ? std::min(bytes, trials_.bytes) : 0;
  if (sampled > 0) sample(to, from, sampled);
  copy_with(streams_, to + sampled, from + sampled, bytes - sampled);
}

void Copier::sample(std::byte* to, const std::byte* from, std::size_t bytes) {
  since_sample_bytes_ = 0;
  sample_streams_ = !sample_streams_;
  for (std::size_t at = 0; trials_.warm && at < bytes; at += line_bytes)
    static_cast<void>(*static_cast<const volatile std::byte*>(from + at));
  const auto start = settled_time();
  copy_with(sample_streams_, to, from, bytes);
  const std::chrono::duration<double> seconds = settled_time() - start;
  choice_.record(sample_streams_, seconds.count() / static_cast<double>(bytes));
  streams_ = choice_.streams();
}

}  // namespace tutti
