#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/grid.hpp"

namespace tutti {

/// Where the bytes of a message lie in memory, in the order that they are sent: `count` items, `stride` apart, the
/// first at `offset`. An item is one run of bytes or a list of layouts. Loops stay loops, so a layout takes memory in
/// proportion to its description, not to its data.
class Layout {
 public:
  Layout() = default;

  static Layout run(std::size_t bytes);
  class Builder;
  static Layout sequence(const std::vector<Layout>& parts);
  Layout repeated(std::size_t count, std::ptrdiff_t stride) const;
  Layout moved(std::ptrdiff_t bytes) const;

  std::size_t bytes() const { return count_ * item_bytes_; }
  std::ptrdiff_t offset() const { return offset_; }
  bool is_run() const { return count_ == 1 && !parts_; }

  std::size_t item_bytes() const { return item_bytes_; }
  std::ptrdiff_t stride() const { return stride_; }
  /// 0 if an item is one run.
  std::size_t part_count() const;
  Layout part(std::size_t index) const;
  /// A pointer that all copies of a layout with parts share.
  std::shared_ptr<const void> identity() const { return parts_; }

  /// Copy the message's bytes from `position` on. They may reach past `bytes()`: the outermost loop then goes on, so
  /// `element.repeated(2, extent)` describes an array of any length.
  void pack(const std::byte* base, std::size_t position, std::byte* packed, std::size_t bytes) const;
  void unpack(std::byte* base, std::size_t position, const std::byte* packed, std::size_t bytes) const;

  /// The layout of a message of `total_bytes` as a Grid, if it is that regular.
  std::optional<Grid> grid(std::size_t total_bytes) const;

 private:
  struct Parts;

  template <class Mover>
  void walk(std::byte* base, std::size_t position, std::size_t bytes, Mover& mover) const;
  template <class Mover>
  void walk_item(std::byte* item, std::size_t position, std::size_t bytes, Mover& mover) const;

  std::ptrdiff_t offset_ = 0;
  std::size_t count_ = 1;
  std::ptrdiff_t stride_ = 0;
  std::size_t item_bytes_ = 0;
  std::shared_ptr<const Parts> parts_;  ///< null if an item is one run
};

/// Concatenates layouts. It keeps their nesting shallow, since walking and destroying a layout recurse.
class Layout::Builder {
 public:
  Builder();

  void append(const Layout& part);
  Layout finish();

 private:
  void append_flat(const Layout& part);
  void append_whole(const Layout& part);

  std::shared_ptr<Parts> list_;
};

}  // namespace tutti
