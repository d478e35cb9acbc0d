#pragma once

#include <deque>
#include <span>
#include <vector>

#include "coll/nbc/control_block.hpp"
#include "coll/nbc/put_target.hpp"
#include "coll/nbc/result_slice.hpp"
#include "coll/nbc/task.hpp"
#include "kernels/copier.hpp"

// Nonblocking collectives. As a rank starts a call, it copies its whole input into its heap (the send copy), and a rank
// that waits for the call computes its own result from those copies. So a start waits for nobody, and a rank needs
// nothing more of a peer that has started, however long the peer computes or blocks elsewhere. Two copies of each
// block; a reduction's result of n bytes reads P n, in rank order, unless the ranks share a long allreduce (see
// ResultSlice). A rank without put targets announces a long send copy before writing it, so that readers follow close
// behind. A rank that has had to wait also delivers to peers that are still computing (see PutTarget). A wide engine
// also has a combining tree; see combining.cpp.

namespace tutti {

/// One rank's side of a sequence of nonblocking calls, which all ranks start in the same order. One thread uses it at a
/// time.
class NbcEngine {
 public:
  struct Member {
    int node_rank;
    std::uint64_t control_block;  ///< its offset in that rank's heap
  };

  /// What a persistent request reserves for its nonblocking engine, if each start copies this much.
  static std::size_t reservation_for(Collective collective, std::size_t copied_bytes);

  /// Takes over the reservation of `reserved_bytes`, which is 0 unless the engine serves a persistent request.
  NbcEngine(const SharedHeaps& shared_heaps, ControlBlocks& control_blocks, int rank, std::span<const Member> members,
            const Copier& copier, std::size_t reserved_bytes = 0);
  NbcEngine(const NbcEngine&) = delete;
  NbcEngine& operator=(const NbcEngine&) = delete;
  ~NbcEngine();

  /// Whether there is memory for a nonblocking call that copies at most this much. All ranks ask for the same calls,
  /// get the same answer, and start the call if it is yes.
  bool admits(std::size_t copied_bytes);

  /// True if the ranks may hold send copies that are worth freeing before the next call.
  bool holds_much() const { return held_bytes() > much_bytes; }
  /// Frees the send copies that no rank needs any more.
  void free_copies();

  int rank() const { return rank_; }

  /// The task must stay where it is until it is done. Throws std::bad_alloc.
  void start(NbcTask& task);

  /// Finishes the calls that it can, in order, up to `task`. True if `task` is done. `may_help` is false where this
  /// rank could lose its CPU while it copies a peer's block.
  bool advance(const NbcTask& task, bool may_help = false);

  /// False if reductions must be made in one pass, in rank order. The same on all ranks.
  bool may_regroup = true;

  /// How often this rank has read a flag of a peer's, for counting the engine's work.
  std::uint64_t polled_flags() const { return polled_flags_; }

  /// How many blocks this rank has delivered to others.
  std::uint64_t blocks_delivered() const { return blocks_delivered_; }

  /// How many slices this rank has reduced for all.
  std::uint64_t slices_reduced() const { return slices_reduced_; }

 private:
  static constexpr std::size_t much_bytes = 256 * kib;
  /// A rank that needs nobody's data runs at most twice this many calls ahead, which bounds its send copies. With a
  /// copy of more than `much_bytes` it runs one call ahead.
  static constexpr std::uint64_t lead_calls = 8;
  static constexpr int most_ranks_without_tree = 16;

  struct Peer {
    int node_rank;
    ControlBlock* control_block;
    std::span<CallHeader> table;
    std::uint64_t table_word = 0;
    std::uint64_t known_finished = 0;

    CallHeader& header(std::uint64_t call) const { return table[call & (table.size() - 1)]; }
  };

  struct SendCopy {
    std::uint64_t call;
    std::byte* block;
    std::size_t bytes;
  };

  /// The ranks from `first` on that a node of the combining tree stands for, as far as they exist.
  struct Range {
    int first = 0;
    int width = 1;

    int child_width() const { return width / TreeNode::fan_in; }
    Range first_child() const { return {first, child_width()}; }
    Range next() const { return {first + width, width}; }
  };

  int size() const { return static_cast<int>(peers_.size()); }
  bool has_tree() const { return root_.width > 1; }

  // In combining.cpp.
  Range narrowed(Range range) const;
  TreeNode& node_of(Range range) const;
  bool uses_tree(const NbcTask& task) const;
  bool have_started(Range range, int end, std::uint64_t call);
  bool have_children_started(Range range, int end, std::uint64_t call);
  const std::byte* combine(Range range, int end, std::uint64_t call, const NbcTask& task, std::byte* room);
  void climb_tree(const NbcTask& task);
  /// Whether the result is there. Empty if the ranks' calls differ, which the way without the tree reports.
  std::optional<bool> finish_by_tree(NbcTask& task);

  // In starting.cpp.
  std::uint64_t finished_by_all(std::uint64_t wanted);
  void grow_table();
  std::optional<SendCopy> take_finished_send_copy();
  /// A rank that only receives counts its peers' copies, since it may be the one that admits their next call.
  std::size_t held_bytes() const { return std::max(copy_bytes_, admission_.charged_bytes()); }
  void count_copies();
  std::byte* allocate(std::size_t bytes);
  std::byte* lay_out(const NbcTask& task, CallHeader& header);
  void fill(std::byte* send_copy, const NbcTask& task, CallHeader& header, bool announces_pieces);
  void place_put_targets(const NbcTask& task, CallHeader::Head& head);

  // In slicing.cpp.
  std::size_t slice_length(const NbcTask& task) const;
  ResultSlice& slice_of(int owner, std::size_t slice_bytes) const;
  /// True if the result is complete. Unless it `may_wait`, this rank reduces a slice again that another is working on.
  bool reduce_in_slices(NbcTask& task, std::size_t slice_bytes, bool may_wait);

  // In finishing.cpp.
  const CallHeader* find_header(Peer& peer, std::uint64_t call);
  PostedBlock find_block(const Peer& peer, const CallHeader& header, int reader) const;
  PutTarget* find_put_target(const Peer& peer, const CallHeader& header, int source) const;
  PutTarget::State withdraw_put_target(int source);
  void help(const NbcTask& task);
  bool take(const NbcTask::ReceiveBlock& receive_block, const PostedBlock& block);
  void reduce_span(const NbcTask& task, Span span, std::byte* to);
  void reduce_into_result(const NbcTask& task, Span span);
  bool reduce(NbcTask& task, bool may_help);
  bool receive(NbcTask& task);
  bool have_all_started(std::uint64_t call);
  bool finish_oldest(NbcTask& task, bool may_help);

  const SharedHeaps& shared_heaps_;
  ControlBlocks& control_blocks_;
  int rank_;
  std::vector<Peer> peers_;
  Admission admission_;
  std::size_t reserved_bytes_;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::deque<NbcTask*> pending_;
  std::size_t received_blocks_ = 0;  ///< receive blocks of the oldest task that are done
  std::size_t taken_bytes_ = 0;      ///< copied of its current receive block, or reduced of its result
  unsigned idle_polls_ = 0;          ///< for the oldest task
  int taken_slices_ = 0;             ///< of its result
  std::uint64_t blocks_delivered_ = 0;
  std::uint64_t slices_reduced_ = 0;
  Copier copier_;
  std::vector<PostedBlock> operands_;
  std::vector<const void*> inputs_;
  std::vector<std::byte> scratch_;
  std::deque<SendCopy> send_copies_;
  std::size_t copy_bytes_ = 0;
  std::size_t counted_bytes_ = 0;  ///< this engine's part of `ControlBlocks::copied_bytes`
  std::vector<void*> tables_;
  Range root_;
  std::vector<std::byte> tree_scratch_;
  std::uint64_t polled_flags_ = 0;
};

}  // namespace tutti
