#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace tutti {

/// Decides between cached and streaming stores from timed samples of each.
class StoreChoice {
 public:
  /// Only the writer is timed, while streaming also makes the readers fetch from memory. So the time of streaming
  /// stores is multiplied by `factor`, and `seconds_per_byte` is added.
  struct Penalty {
    double factor = 1;
    double seconds_per_byte = 0;
  };

  explicit StoreChoice(Penalty penalty) : penalty_(penalty) {}

  void record(bool streaming, double seconds_per_byte);
  bool streams() const { return streams_; }

 private:
  /// The last few samples. Their median ignores an interrupt or a page fault.
  using Samples = std::array<double, 3>;

  Penalty penalty_;
  Samples cached_{};
  Samples streamed_{};
  bool streams_ = false;
};

/// Copies with cached or streaming (non-temporal) stores, whichever are faster now.
///
/// Between cores that share a cache, ordinary stores win. Between cores that do not, each such store must first take
/// its cache line back from the reader, and going through memory is several times faster. Ranks that are not bound, and
/// the CPUs of a virtual machine, move between the two cases unannounced, and some processors stream slowly in any
/// case. So a small sample of the copying is always timed.
class Copier {
 public:
  /// Below this the fence after streaming stores costs more than they can save.
  static constexpr std::size_t least_bytes = 2 * kib;

  struct Trials {
    StoreChoice::Penalty penalty;
    std::size_t bytes;  ///< of a sample
    bool warm;          ///< the source is loaded first, which leaves only the stores to be timed
  };

  /// For data that other ranks are about to read, and for a result that overflows the cache.
  static Trials for_staging(bool oversubscribed);
  static Trials for_results();

  /// `stores` is the value of that setting.
  Copier(std::string_view stores, Trials trials);

  [[gnu::always_inline]] void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    bytes < least_bytes ? copy_bytes(to, from, bytes) : copy_large(to, from, bytes);
  }

  bool streams() const { return streams_; }

  /// Whether any of the next bytes may be streamed or timed, which prefetching their destination would spoil.
  bool may_stream_within(std::size_t bytes) const;

 private:
  void copy_large(std::byte* to, const std::byte* from, std::size_t bytes);
  void sample(std::byte* to, const std::byte* from, std::size_t bytes);

  Trials trials_;
  bool measures_;
  bool streams_;
  bool sample_streams_ = false;
  std::size_t since_sample_bytes_ = 0;
  StoreChoice choice_;
};

}  // namespace tutti
