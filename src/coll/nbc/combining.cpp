// The combining tree of a wide nonblocking engine. A rank that starts a call looks at its siblings, and the last of
// them to start reduces their inputs and goes on one level up. So nobody waits in a start, and a rank that waits for a
// barrier or a short reduction polls one flag, or O(log P) in a scan. Nodes stand for consecutive ranks, and the
// grouping is the same whoever does the work.
//
// Yew, Tzeng and Lawrie, "Distributing Hot-Spot Addressing in Large-Scale Multiprocessors", IEEE Transactions on
// Computers, 1987.

#include "base/assert.hpp"
#include "coll/nbc/engine.hpp"

namespace tutti {
namespace {

std::size_t operand_bytes(const NbcTask& task) {
  return task.send_blocks.empty() ? task.receive_blocks.front().data.bytes : task.send_blocks.front().bytes;
}

std::uint64_t key_of_partial(std::uint64_t call, const NbcTask& task) {
  constexpr int length_bits = std::bit_width(TreeNode::most_bytes);
  return (call << Fingerprint::bits | task.fingerprint.value()) << length_bits | operand_bytes(task);
}

}  // namespace

/// The narrowest range with the same ranks, which is one rank or has several children.
NbcEngine::Range NbcEngine::narrowed(Range range) const {
  while (range.width > 1 && range.first + range.child_width() >= size()) range.width = range.child_width();
  return range;
}

/// A node lies with the first rank of its second child, and so no rank has two.
TreeNode& NbcEngine::node_of(Range range) const {
  return peers_[range.first + range.child_width()].control_block->tree_node;
}

bool NbcEngine::uses_tree(const NbcTask& task) const {
  using enum Collective;
  const Collective collective = task.collective;
  if (!has_tree() || collective == barrier) return has_tree();
  if (!is_reduction(collective) || has_block_per_reader(collective)) return false;
  const std::size_t bytes = operand_bytes(task);
  return task.reduction.order != Order::one_pass && may_regroup && bytes > 0 && bytes <= TreeNode::most_bytes;
}

/// Whether the range's ranks below `end` have started the call.
bool NbcEngine::have_started(Range range, int end, std::uint64_t call) {
  range = narrowed(range);
  if (range.width == 1 || std::min(range.first + range.width, size()) <= end) {
    ++polled_flags_;
    return (range.width == 1 ? peers_[range.first].control_block->started : node_of(range).started).load() >= call;
  }
  return have_children_started(range, end, call);
}

bool NbcEngine::have_children_started(Range range, int end, std::uint64_t call) {
  for (Range child = range.first_child(); child.first < std::min(range.first + range.width, end);
       child = child.next()) {
    if (!have_started(child, end, call)) return false;
  }
  return true;
}

/// The reduced inputs of the range's ranks below `end`, which have all started the call. They may be put into `room`,
/// which is followed by room for the levels below. Null if a rank has made another call, or has another length.
const std::byte* NbcEngine::combine(Range range, int end, std::uint64_t call, const NbcTask& task, std::byte* room) {
  range = narrowed(range);
  const std::size_t bytes = operand_bytes(task);
  if (range.width == 1) {
    Peer& peer = peers_[range.first];
    const CallHeader& header = *find_header(peer, call);
    const bool is_alike = header.head.fingerprint == task.fingerprint.value() && header.head.bytes == bytes;
    return is_alike ? find_block(peer, header, rank_).data : nullptr;
  }
  const int range_end = std::min(range.first + range.width, size());
  if (range_end <= end && node_of(range).partial(call).read(key_of_partial(call, task), room, bytes)) return room;

  std::array<const void*, TreeNode::fan_in> operands{};
  std::size_t count = 0;
  for (Range child = range.first_child(); child.first < std::min(range_end, end); child = child.next(), ++count) {
    operands[count] = combine(child, end, call, task, room + (count + 1) * TreeNode::most_bytes);
    if (operands[count] == nullptr) return nullptr;
  }
  count == 1 || bytes == 0 ? void(std::memcpy(room, operands[0], bytes))
                           : task.reduction.apply(room, operands.data(), count, bytes);
  return room;
}

void NbcEngine::climb_tree(const NbcTask& task) {
  const std::uint64_t call = started_;
  for (int width = TreeNode::fan_in; width <= root_.width; width *= TreeNode::fan_in) {
    const Range range{rank_ / width * width, width};
    if (narrowed(range).width != width) continue;
    TreeNode& node = node_of(range);
    // Two ranks may both see that all have started.
    if (!have_children_started(range, size(), call) || node.claimed.exchange(call) == call) return;
    const std::byte* partial = uses_tree(task) ? combine(range, size(), call, task, tree_scratch_.data()) : nullptr;
    if (partial != nullptr) node.partial(call).write(key_of_partial(call, task), partial, operand_bytes(task));
    if (partial == nullptr) node.partial(call).clear();
    node.started.store(call);
  }
}

std::optional<bool> NbcEngine::finish_by_tree(NbcTask& task) {
  const std::uint64_t call = finished_ + 1;
  const int end = narrow<int>(task.collective == Collective::barrier ? peers_.size() : task.receive_blocks.size());
  if (!have_started(root_, end, call)) return false;
  const std::byte* result = combine(root_, end, call, task, tree_scratch_.data());
  if (result == nullptr) return std::nullopt;
  task.receive_blocks.front().data.write(0, result, operand_bytes(task));
  return true;
}

}  // namespace tutti
