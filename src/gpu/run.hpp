#pragma once

#include "base/function_ref.hpp"
#include "gpu/exported_buffer.hpp"
#include "gpu/schedule.hpp"

namespace tutti::gpu {

/// One rank's arguments of a collective whose buffers are all on one GPU.
struct Job {
  struct Side {
    Buffer first;
    std::ptrdiff_t stride = 0;
    int blocks = 1;
  };

  Collective collective;  ///< a collective that has a Schedule
  int root = 0;
  Side input;  ///< empty in a bcast, and contiguous in a reduction
  Side output;
  Element element = Element::u8;
  Operator op = Operator::sum;
  std::vector<std::size_t> block_ends;  ///< in the input of a reduce-scatter
};

/// One rank's part in one schedule. If the schedule has several phases, the message is cut into segments that are
/// pipelined through them: in tick t, phase p works on segment t - p.
class Run {
 public:
  using ExportedBuffers = std::array<ExportedBuffer, store_count>;

  Run(Gpu& gpu, const Job& job, const Schedule& schedule, int rank, std::size_t segment_bytes);

  /// Exports this rank's buffers, or packed copies of those that cannot be exported as they are. False if that fails.
  bool prepare(ExportedBuffers& exported_buffers);

  /// Opens the buffers that this rank's steps need. False if one is out of reach.
  bool reach(FunctionRef<const ExportedBuffers*(int rank)> exported_buffers_of);

  std::size_t ticks() const { return segments_ + schedule_.phases - 1; }

  /// All ranks end a tick before any starts the next.
  void work(std::size_t tick);

  /// Unpacks the result, if it was written to a packed copy.
  void end();

 private:
  struct Blocks {
    End first;
    std::ptrdiff_t stride = 0;

    End operator[](int block) const;
  };

  bool is_reduction() const { return tutti::is_reduction(job_.collective); }
  Span cell_span(int cell) const;
  bool may_export(Store store) const;
  Blocks blocks_of(const Job::Side& side) const;
  void copy_blocks(const Blocks& to, const Blocks& from, const Job::Side& side) const;
  bool prepare(Store store, const Job::Side& side, ExportedBuffer& exported_buffer);
  Blocks& at(int rank, Store store) { return stores_[rank][static_cast<std::size_t>(store)]; }
  Address address_in(const Location& location, std::size_t segment);
  void run(const Step& step, std::size_t segment);

  Gpu& gpu_;
  const Job& job_;
  const Schedule& schedule_;
  int rank_;
  std::size_t piece_bytes_;  ///< of a cell in a segment
  std::size_t segments_;
  bool is_output_packed_ = false;
  std::array<std::array<Blocks, store_count>, most_ranks> stores_;
};

}  // namespace tutti::gpu
