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

  Collective collective;  ///< one that has an itinerary
  int root = 0;
  Side input;  ///< empty in a bcast, and one run in a reduction
  Side output;
  Element element = Element::u8;
  Operator op = Operator::sum;
  std::vector<std::size_t> block_ends;  ///< in the input of a reduce-scatter
};

/// One rank's part in one itinerary. Where that has several phases, the message is cut into segments that follow each
/// other through them: in tick t, phase p works on segment t - p.
class Trip {
 public:
  using Exhibits = std::array<Exhibit, store_count>;

  Trip(Gpu& gpu, const Job& job, const Itinerary& itinerary, int rank, std::size_t segment_bytes);

  /// Puts this rank's buffers on show, or packed copies of those that will not do as they are. False if it cannot.
  bool prepare(Exhibits& exhibits);

  /// Opens the buffers that this rank's legs need. False if one is out of reach.
  bool reach(FunctionRef<const Exhibits*(int rank)> exhibits_of);

  std::size_t ticks() const { return segments_ + itinerary_.phases - 1; }

  /// All ranks end a tick before any starts the next.
  void work(std::size_t tick);

  /// Unpacks the result, if it has gone to a copy.
  void end();

 private:
  struct Blocks {
    End first;
    std::ptrdiff_t stride = 0;

    End operator[](int block) const;
  };

  bool is_reduction() const { return tutti::is_reduction(job_.collective); }
  Span cell_span(int cell) const;
  bool may_show(Store store) const;
  Blocks blocks_of(const Job::Side& side) const;
  void copy_blocks(const Blocks& to, const Blocks& from, const Job::Side& side) const;
  bool prepare(Store store, const Job::Side& side, Exhibit& exhibit);
  Blocks& at(int rank, Store store) { return stores_[rank][static_cast<std::size_t>(store)]; }
  Address address_in(const Spot& spot, std::size_t segment);
  void run(const Leg& leg, std::size_t segment);

  Gpu& gpu_;
  const Job& job_;
  const Itinerary& itinerary_;
  int rank_;
  std::size_t piece_bytes_;  ///< of a cell in a segment
  std::size_t segments_;
  bool is_output_packed_ = false;
  std::array<std::array<Blocks, store_count>, most_ranks> stores_;
};

}  // namespace tutti::gpu
