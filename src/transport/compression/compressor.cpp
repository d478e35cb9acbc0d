#include "transport/compression/compressor.hpp"

#include <algorithm>
#include <bit>
#include <ctime>

#include "base/arithmetic.hpp"

namespace tutti {
namespace {

/// A smaller gain is not worth the CPU's time, nor the latency.
constexpr double worthwhile = 0.92;
constexpr std::size_t least_pause_bytes = mib;
constexpr std::size_t longest_verdict_bytes = 16 * mib;

/// This leaves out the time in which others had the CPU.
double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

Compressor::Verdict& Compressor::verdict_on(Kind kind) {
  return verdicts_[{static_cast<int>(std::bit_width(kind.message_bytes)), kind.real_bytes}];
}

void Compressor::judge(Verdict& verdict, Kind kind, std::span<const std::byte> sample) {
  using enum Recipe::Kind;
  std::vector<Recipe> recipes = {{lossless, 8}, {lossless, 4}, {lossless, 1}};
  if (kind.real_bytes > 0) recipes = {{lossless, kind.real_bytes}, {lossy, kind.real_bytes}};
  const auto on_link = [&](std::size_t bytes) { return static_cast<double>(bytes) * shared_.link_seconds_per_byte; };
  double least_seconds = worthwhile * on_link(sample.size());
  verdict.recipe = {};
  for (const Recipe& recipe : recipes) {
    // The first try meets cold caches.
    for (int attempt = 0; attempt < 2; ++attempt) {
      Recipe used = recipe;
      const double start = cpu_seconds();
      const std::size_t bytes = codec.pack(used, sample).size();
      const double seconds = std::max(cpu_seconds() - start, on_link(bytes));
      if (bytes == 0 || on_link(bytes) >= least_seconds) break;
      if (seconds >= least_seconds) continue;
      least_seconds = seconds;
      verdict.recipe = recipe;
    }
  }
  const bool pauses = verdict.recipe.kind == raw;
  verdict.pause_bytes = pauses ? std::clamp(2 * verdict.pause_bytes, least_pause_bytes, longest_verdict_bytes) : 0;
  verdict.bytes_left = pauses ? verdict.pause_bytes : longest_verdict_bytes;
}

std::span<const std::byte> Compressor::pack(Kind kind, std::span<const std::byte> chunk) {
  if (!pays(kind, chunk.size(), [&] { return chunk.first(std::min(chunk.size(), sample_bytes)); })) return {};
  Verdict& verdict = verdict_on(kind);
  Recipe recipe = verdict.recipe;
  const std::span<const std::byte> packed = codec.pack(recipe, chunk);
  const bool has_paid =
      !packed.empty() && static_cast<double>(packed.size()) < worthwhile * static_cast<double>(chunk.size());
  // Chunks that do not pay soon bring the next sample.
  verdict.bytes_left -= std::min(verdict.bytes_left, has_paid ? chunk.size() : longest_verdict_bytes / 4);
  ++(packed.empty()                       ? shared_.plain_chunks
     : recipe.kind == Recipe::Kind::lossy ? shared_.lossy_chunks
                                          : shared_.lossless_chunks);
  if (!packed.empty()) shared_.saved_bytes += chunk.size() - packed.size();
  return packed;
}

}  // namespace tutti
