#include "memory/heap/free_spans.hpp"

#include <cstdint>

#include "base/arithmetic.hpp"

namespace tutti::heap_parts {
namespace {

/// A hash of the record's address, which is as good as a random number for keeping the tree shallow.
std::uint64_t priority(const Span* node) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  const std::uint64_t mixed = reinterpret_cast<std::uintptr_t>(node) * golden;
  return (mixed ^ (mixed >> 32)) * golden;
}

std::size_t largest_bytes(const Span* tree) { return tree != nullptr ? tree->largest_bytes : 0; }

Span* updated(Span* node) {
  node->largest_bytes = std::max({node->range.bytes(), largest_bytes(node->left), largest_bytes(node->right)});
  return node;
}

Span* join(Span* low, Span* high) {
  if (low == nullptr || high == nullptr) return low != nullptr ? low : high;
  if (priority(low) > priority(high)) {
    low->right = join(low->right, high);
    return updated(low);
  }
  high->left = join(low, high->left);
  return updated(high);
}

void split(Span* tree, std::size_t offset, Span*& low, Span*& high) {
  if (tree == nullptr) {
    low = high = nullptr;
  } else if (tree->range.begin < offset) {
    split(tree->right, offset, tree->right, high);
    low = updated(tree);
  } else {
    split(tree->left, offset, low, tree->left);
    high = updated(tree);
  }
}

Span*& side_of(Span* tree, const Span* node) {
  return node->range.begin < tree->range.begin ? tree->left : tree->right;
}

Span* with(Span* tree, Span* node) {
  if (tree == nullptr || priority(node) > priority(tree)) {
    split(tree, node->range.begin, node->left, node->right);
    return updated(node);
  }
  Span*& side = side_of(tree, node);
  side = with(side, node);
  return updated(tree);
}

Span* without(Span* tree, const Span* node) {
  if (tree == node) return join(tree->left, tree->right);
  Span*& side = side_of(tree, node);
  side = without(side, node);
  return updated(tree);
}

struct Search {
  FreeSpans::Request request;
  std::size_t least_bytes = request.bytes;
  int misses_left = 32;

  Span* in(Span* tree) {
    if (largest_bytes(tree) < least_bytes) return nullptr;
    if (Span* lower = in(tree->left)) return lower;
    if (request.start_in(*tree) + request.bytes <= tree->range.end) return tree;
    // Any number of gaps may be long enough but misaligned. After a few, look only for one that is sure to do.
    if (tree->range.bytes() >= least_bytes && --misses_left == 0) least_bytes += request.alignment - line_bytes;
    return in(tree->right);
  }
};

}  // namespace

void FreeSpans::insert(Span* gap) {
  root_ = with(root_, gap);
  if (gap->cached.empty()) return;
  cached_bytes_ += gap->cached.bytes();
  gap->older = newest_;
  gap->newer = nullptr;
  (newest_ != nullptr ? newest_->newer : oldest_) = gap;
  newest_ = gap;
}

void FreeSpans::erase(Span* gap) {
  root_ = without(root_, gap);
  if (gap->cached.empty()) return;
  cached_bytes_ -= gap->cached.bytes();
  (gap->older != nullptr ? gap->older->newer : oldest_) = gap->newer;
  (gap->newer != nullptr ? gap->newer->older : newest_) = gap->older;
}

Span* FreeSpans::lowest_fit(const Request& request) const { return Search{request}.in(root_); }

}  // namespace tutti::heap_parts
