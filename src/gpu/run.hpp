#pragma once

#include "base/function_ref.hpp"
#include "gpu/exported_buffer.hpp"
#include "gpu/schedule.hpp"

namespace tutti::gpu {

/// One rank's arguments of a collective whose buffers are all on one GPU, or in pinned memory.
struct Job {
  struct Side {
    Buffer first;
    std::ptrdiff_t stride = 0;
    int blocks = 1;
    bool is_pinned = false;
  };

  Collective collective;  ///< a collective that has a Schedule
  int root = 0;
  Side input;  ///< empty in a bcast, and contiguous in a reduction
  Side output;
  bool is_in_place = false;
  Element element = Element::u8;
  Operator op = Operator::sum;
  /// Each rank's range in the input of a reduce-scatter. An allgather may have them too, in both its buffers.
  std::vector<Span> slices;
};

/// One rank's part in one schedule. The message is cut into segments that are pipelined through its phases: in tick t,
/// phase p works on segment t - p. Peers either open a buffer, or find its segments in a ring in the scratch block,
/// into which they are packed a tick before, or out of which they are unpacked a tick after.
class Run {
 public:
  using ExportedBuffers = std::array<ExportedBuffer, store_count>;

  static constexpr std::size_t most_scratch_bytes = 48 * mib;

  Run(Gpu& gpu, const Job& job, const Schedule& schedule, int rank, std::size_t segment_bytes);

  /// Exports this rank's buffers or their rings, and only rings without `may_open`. They lie in `scratch`, which has
  /// `most_scratch_bytes`, unless that is null. False if there is no room.
  bool prepare(ExportedBuffers& exported_buffers, bool may_open, Block scratch);

  /// Opens the buffers that this rank's steps need. False if one is out of reach.
  bool reach(FunctionRef<const ExportedBuffers*(int rank)> exported_buffers_of);

  std::size_t ticks() const { return segments_ + schedule_.phases; }

  /// All ranks end a tick before any starts the next.
  void work(std::size_t tick);

  /// Closes what `reach` has opened.
  void close() { stores_ = {}; }

 private:
  struct Blocks {
    End first;
    std::ptrdiff_t stride = 0;
    bool is_ring = false;
  };

  /// What the schedule does with one of this rank's stores.
  struct Use {
    std::vector<int> cells;  ///< that are not empty
    bool is_shared = false;  ///< another rank works on it
  };

  bool is_reduction() const { return tutti::is_reduction(job_.collective); }
  bool is_source(Store store) const;
  const Job::Side& side_of(Store store) const { return store == Store::input ? job_.input : job_.output; }
  Use use_of(Store store) const;
  std::size_t turns_of(Store store) const;
  std::size_t width_of(Store store) const { return store == Store::carry ? carry_scale(job_.element) : 1; }
  Span cell_span(int cell) const;
  Span span_in(Store store, int cell, std::size_t segment) const;
  bool may_use_directly(Store store) const;
  bool try_use_directly(Store store, const Use& use, bool may_open, ExportedBuffer& exported_buffer);
  Blocks& at(int rank, Store store) { return stores_[rank][static_cast<std::size_t>(store)]; }
  End end_of(const Location& location, std::size_t segment);
  void copy_ring(Store store, std::size_t segment);
  void run(const Step& step, std::size_t segment);

  Gpu& gpu_;
  const Job& job_;
  const Schedule& schedule_;
  int rank_;
  std::size_t piece_bytes_;  ///< of a cell in a segment
  std::size_t segments_;
  std::array<std::vector<int>, store_count> packed_cells_;
  std::array<std::array<Blocks, store_count>, most_ranks> stores_;
  Block scratch_;
};

}  // namespace tutti::gpu
