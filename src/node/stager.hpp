#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "kernels/buffer.hpp"

namespace tutti {

/// Decides between cached and streaming stores from timed samples of each.
class StoreChoice {
 public:
  explicit StoreChoice(bool crowded);

  void record(bool streaming, double seconds_per_byte);
  bool streams() const { return streams_; }

 private:
  /// The last few samples. Their median ignores an interrupt or a page fault.
  using Samples = std::array<double, 3>;

  double handicap_;  ///< how many times faster streaming must be
  Samples cached_{};
  Samples streamed_{};
  bool streams_ = false;
};

/// Copies outgoing data into a rank's stage, by the kind of store that is faster now.
///
/// Between cores that share a cache, ordinary stores win. Between cores that do not, each such store must first take
/// its line back from the reader, and going through memory is several times faster. Ranks that are not bound, and the
/// CPUs of a virtual machine, move between the two cases unannounced, so a small sample of the copying is always timed.
class Stager {
 public:
  /// `stores` is the value of that setting.
  Stager(std::string_view stores, bool crowded);

  [[gnu::always_inline]] void stage(std::byte* to, const Buffer& from, Span span) {
    if (span.bytes < least_bytes || !from.is_run()) return from.read(span.position, to, span.bytes);
    stage_run(to, from.data + span.position, span.bytes);
  }

 private:
  /// Below this the fence after streaming stores costs more than they can save.
  static constexpr std::size_t least_bytes = 2 * kib;

  void stage_run(std::byte* to, const std::byte* from, std::size_t bytes);
  void sample(std::byte* to, const std::byte* from, std::size_t bytes);

  bool measures_;
  bool streams_;
  bool sample_streams_ = false;
  std::size_t since_sample_bytes_ = 0;
  StoreChoice choice_;
};

}  // namespace tutti
