#include "kernels/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace tutti {

struct Layout::Parts {
  struct Run {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };

  std::vector<Layout> layouts;    ///< none is empty
  std::vector<std::size_t> ends;  ///< the message position after each
  std::vector<Run> runs;          ///< the same in short, if each is one run
};

namespace {

/// A longer run is left to the copy kernel.
constexpr std::size_t most_row_bytes = 2 * kib;

/// Copies between successive places in the user's memory and a packed stream.
template <bool packs>
struct StreamMover {
  std::byte* packed;

  [[gnu::always_inline]] void run(std::byte* memory, std::size_t bytes) {
    packs ? copy_bytes(packed, memory, bytes) : copy_bytes(memory, packed, bytes);
    packed += bytes;
  }

  /// The same runs of `count` items.
  void lists(std::byte* item, const auto& list, std::size_t count, std::ptrdiff_t stride) {
    StreamMover local = *this;
    for (; count > 0; --count, item = shifted(item, stride)) {
      for (const auto& each : list) local.run(shifted(item, each.offset), each.bytes);
    }
    *this = local;
  }

  /// The common widths get a loop of their own, in which a copy is one load and one store.
  void runs(std::byte* memory, std::size_t bytes, std::size_t count, std::ptrdiff_t stride) {
    switch (bytes) {
      case 4:
        return loop(memory, 4, count, stride);
      case 8:
        return loop(memory, 8, count, stride);
      case 16:
        return loop(memory, 16, count, stride);
      default:
        return bytes >= line_bytes && bytes <= most_row_bytes ? rows(memory, bytes, count, stride)
                                                              : loop(memory, bytes, count, stride);
    }
  }

  /// Runs of a few lines end before a copy of one could ask for its lines in good time, so this asks for a later one's.
  void rows(std::byte* memory, std::size_t bytes, std::size_t count, std::ptrdiff_t stride) {
    const auto to_stride = packs ? static_cast<std::ptrdiff_t>(bytes) : stride;
    const auto from_stride = packs ? stride : static_cast<std::ptrdiff_t>(bytes);
    const auto lead = static_cast<std::ptrdiff_t>(divide_up(kib, bytes));
    std::byte* to = packs ? packed : memory;
    const std::byte* from = packs ? memory : packed;
    packed += count * bytes;
    for (auto left = static_cast<std::ptrdiff_t>(count); left > 0; --left) {
      for (std::size_t at = 0; at < bytes; at += line_bytes) {
        // The last line may overlap the one before.
        const std::size_t start = std::min(at, bytes - line_bytes);
        if (left > lead) {
          prefetch_for_writing(shifted(to + start, lead * to_stride));
          __builtin_prefetch(shifted(from + start, lead * from_stride));
        }
        std::memcpy(to + start, from + start, line_bytes);
      }
      to = shifted(to, to_stride);
      from = shifted(from, from_stride);
    }
  }

  [[gnu::always_inline]] void loop(std::byte* memory, std::size_t bytes, std::size_t count, std::ptrdiff_t stride) {
    StreamMover local = *this;  // stores of bytes could alias the member, which would keep it out of a register
    // A processor follows no stride from page to page, so runs that lie apart are asked for in good time.
    const std::size_t lead = bytes < line_bytes ? 16 : 1;
    for (const bool lie_apart = static_cast<std::size_t>(std::abs(stride)) >= bytes + 4 * line_bytes;
         lie_apart && count > lead; --count) {
      prefetch_run(shifted(memory, static_cast<std::ptrdiff_t>(lead) * stride), bytes);
      local.run(std::exchange(memory, shifted(memory, stride)), bytes);
    }
    for (; count > 0; --count, memory = shifted(memory, stride)) local.run(memory, bytes);
    *this = local;
  }
};

}  // namespace

Layout Layout::run(std::size_t bytes) {
  Layout layout;
  layout.item_bytes_ = bytes;
  return layout;
}

std::span<const Layout> Layout::parts() const { return parts_ ? parts_->layouts : std::span<const Layout>(); }

Layout Layout::moved(std::ptrdiff_t bytes) const {
  Layout layout = *this;
  layout.offset_ += bytes;
  return layout;
}

Layout Layout::sequence(const std::vector<Layout>& parts) {
  auto list = std::make_shared<Parts>();
  std::size_t total = 0;
  for (const Layout& part : parts) {
    if (part.bytes() == 0) continue;
    total += part.bytes();
    Layout* last = list->layouts.empty() ? nullptr : &list->layouts.back();
    if (last != nullptr && last->is_run() && part.is_run() &&
        last->offset_ + static_cast<std::ptrdiff_t>(last->bytes()) == part.offset_) {
      last->item_bytes_ += part.bytes();
      list->ends.back() = total;
    } else {
      list->layouts.push_back(part);
      list->ends.push_back(total);
    }
  }
  if (list->layouts.size() == 1) return list->layouts.front();
  if (std::ranges::all_of(list->layouts, &Layout::is_run)) {
    list->runs.reserve(list->layouts.size());
    for (const Layout& part : list->layouts) list->runs.push_back({part.offset_, part.bytes()});
  }
  Layout layout = run(total);
  if (total > 0) layout.parts_ = std::move(list);
  return layout;
}

Layout Layout::repeated(std::size_t count, std::ptrdiff_t stride) const {
  if (count == 0 || bytes() == 0) return {};
  Layout layout = *this;
  if (count == 1) return layout;
  if (is_run() && stride == static_cast<std::ptrdiff_t>(item_bytes_)) {
    layout.item_bytes_ *= count;
  } else if (count_ > 1 && stride == static_cast<std::ptrdiff_t>(count_) * stride_) {
    layout.count_ *= count;
  } else {
    if (count_ > 1) {
      layout = run(bytes());
      layout.parts_ = std::make_shared<Parts>(Parts{{*this}, {bytes()}});
    }
    layout.count_ = count;
    layout.stride_ = stride;
  }
  return layout;
}

std::optional<Grid> Layout::grid(std::size_t total_bytes) const {
  std::array<Grid::Loop, std::tuple_size_v<decltype(Grid::loops)>> from_outside;
  std::size_t depth = 0;
  Grid grid;
  for (const Layout* layout = this; depth < from_outside.size(); layout = layout->parts_->layouts.data()) {
    grid.offset += layout->offset_;
    from_outside[depth] = {depth == 0 ? divide_up(total_bytes, item_bytes_) : layout->count_, layout->stride_};
    ++depth;
    if (!layout->parts_) {
      grid.run_bytes = layout->item_bytes_;
      std::reverse_copy(from_outside.begin(), from_outside.begin() + depth, grid.loops.begin());
      return grid;
    }
    if (layout->parts_->layouts.size() > 1) break;
  }
  return std::nullopt;
}

template <class Mover>
void Layout::walk_item(std::byte* item, std::size_t position, std::size_t bytes, Mover& mover) const {
  if (!parts_) return mover.run(shifted(item, position), bytes);
  const auto& ends = parts_->ends;
  std::size_t index = position == 0 ? 0 : std::upper_bound(ends.begin(), ends.end(), position) - ends.begin();
  if (index > 0) position -= ends[index - 1];
  for (; bytes > 0; ++index, position = 0) {
    if (position == 0 && bytes >= parts_->layouts[index].bytes() && !parts_->runs.empty()) {
      const std::size_t start = index > 0 ? ends[index - 1] : 0;
      const std::size_t end = std::upper_bound(ends.begin(), ends.end(), start + bytes) - ends.begin();
      mover.lists(item, std::span(parts_->runs).subspan(index, end - index), 1, 0);
      bytes -= ends[end - 1] - start;
      index = end - 1;
      continue;
    }
    const Layout& part = parts_->layouts[index];
    const std::size_t some = std::min(bytes, part.bytes() - position);
    part.is_run() ? mover.run(shifted(item, part.offset_ + position), some) : part.walk(item, position, some, mover);
    bytes -= some;
  }
}

template <class Mover>
void Layout::walk(std::byte* base, std::size_t position, std::size_t bytes, Mover& mover) const {
  if (bytes == 0) return;
  std::byte* item = shifted(base, offset_);
  if (is_run()) return mover.run(shifted(item, position), bytes);

  if (position > 0) {
    item = shifted(item, static_cast<std::ptrdiff_t>(position / item_bytes_) * stride_);
    position %= item_bytes_;
  }
  if (position > 0) {
    const std::size_t some = std::min(bytes, item_bytes_ - position);
    walk_item(item, position, some, mover);
    item = shifted(item, stride_);
    bytes -= some;
  }
  const std::size_t whole = bytes / item_bytes_;
  if (parts_ && !parts_->runs.empty()) {
    mover.lists(item, parts_->runs, whole, stride_);
  } else if (parts_) {
    for (std::size_t i = 0; i < whole; ++i) {
      walk_item(shifted(item, static_cast<std::ptrdiff_t>(i) * stride_), 0, item_bytes_, mover);
    }
  } else {
    mover.runs(item, item_bytes_, whole, stride_);
  }
  if (const std::size_t rest = bytes % item_bytes_; rest > 0) {
    walk_item(shifted(item, static_cast<std::ptrdiff_t>(whole) * stride_), 0, rest, mover);
  }
}

void Layout::pack(const std::byte* base, std::size_t position, std::byte* packed, std::size_t bytes) const {
  StreamMover<true> mover{packed};
  walk(const_cast<std::byte*>(base), position, bytes, mover);
}

void Layout::unpack(std::byte* base, std::size_t position, const std::byte* packed, std::size_t bytes) const {
  StreamMover<false> mover{const_cast<std::byte*>(packed)};
  walk(base, position, bytes, mover);
}

}  // namespace tutti
