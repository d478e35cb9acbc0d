#include "transport/compression/compressor.hpp"

#include <algorithm>
#include <bit>
#include <ctime>

#include "base/arithmetic.hpp"

namespace tutti {
namespace {

/// The compression ratio to beat. A smaller gain is worth neither the CPU time nor the latency.
constexpr double worthwhile = 0.92;
constexpr std::size_t least_pause_bytes = mib;
constexpr std::size_t longest_choice_bytes = 16 * mib;

/// The thread's CPU time, which leaves out the time in which it was descheduled.
double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

Compressor::Choice& Compressor::choice_for(Kind kind) {
  return choices_[{static_cast<int>(std::bit_width(kind.message_bytes)), kind.real_bytes}];
}

void Compressor::choose_recipe(Choice& choice, Kind kind, std::span<const std::byte> sample) {
  using enum Recipe::Kind;
  std::vector<Recipe> recipes = {{lossless, 8}, {lossless, 4}, {lossless, 1}};
  if (kind.real_bytes > 0) recipes = {{lossless, kind.real_bytes}, {lossy, kind.real_bytes}};
  const auto on_link = [&](std::size_t bytes) { return static_cast<double>(bytes) * shared_.link_seconds_per_byte; };
  double least_seconds = worthwhile * on_link(sample.size());
  choice.recipe = {};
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
      choice.recipe = recipe;
    }
  }
  const bool pauses = choice.recipe.kind == raw;
  choice.pause_bytes = pauses ? std::clamp(2 * choice.pause_bytes, least_pause_bytes, longest_choice_bytes) : 0;
  choice.bytes_left = pauses ? choice.pause_bytes : longest_choice_bytes;
}

std::span<const std::byte> Compressor::pack(Kind kind, std::span<const std::byte> chunk) {
  if (!pays(kind, chunk.size(), [&] { return chunk.first(std::min(chunk.size(), sample_bytes)); })) return {};
  Choice& choice = choice_for(kind);
  Recipe recipe = choice.recipe;
  const std::span<const std::byte> packed = codec.pack(recipe, chunk);
  const bool has_paid =
      !packed.empty() && static_cast<double>(packed.size()) < worthwhile * static_cast<double>(chunk.size());
  // A few chunks that compress badly trigger the next sample.
  choice.bytes_left -= std::min(choice.bytes_left, has_paid ? chunk.size() : longest_choice_bytes / 4);
  ++(packed.empty()                       ? shared_.plain_chunks
     : recipe.kind == Recipe::Kind::lossy ? shared_.lossy_chunks
                                          : shared_.lossless_chunks);
  if (!packed.empty()) shared_.saved_bytes += chunk.size() - packed.size();
  return packed;
}

}  // namespace tutti
