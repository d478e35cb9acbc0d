#include "kernels/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace tutti {

struct Layout::Parts {
  struct Run {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };

  // No part is empty. The parts are in `runs` if each is one run, and else in `layouts`.
  std::vector<Layout> layouts;
  std::vector<std::size_t> ends;  ///< the message position after each
  std::vector<Run> runs;
  int depth = 1;  ///< of the lists within lists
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

  /// Copies the runs in `list` for each of `count` items.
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

  /// A run of a few cache lines ends before prefetching within it could help, so this prefetches a later run's lines.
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
    // A processor's prefetcher follows no stride from page to page, so runs that lie far apart are prefetched here.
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

std::size_t Layout::part_count() const { return parts_ ? parts_->ends.size() : 0; }

Layout Layout::part(std::size_t index) const {
  return parts_->runs.empty() ? parts_->layouts[index]
                              : run(parts_->runs[index].bytes).moved(parts_->runs[index].offset);
}

Layout Layout::moved(std::ptrdiff_t bytes) const {
  Layout layout = *this;
  layout.offset_ += bytes;
  return layout;
}

Layout::Builder::Builder() : list_(std::make_shared<Parts>()) {}

void Layout::Builder::append(const Layout& part) {
  // Only sequences can nest this deeply, since each loop at least doubles the bytes.
  constexpr int deepest = 64;
  part.parts_&& part.parts_->depth >= deepest ? append_flat(part) : append_whole(part);
}

void Layout::Builder::append_flat(const Layout& part) {
  if (part.count_ > 1 || !part.parts_) return append_whole(part);
  // Only the one deepest child is flattened. Where there are several, the bytes double with each level.
  const auto is_deepest = [&](const Layout& child) {
    return child.parts_ && child.parts_->depth + 1 == part.parts_->depth;
  };
  const bool has_one_deepest = std::ranges::count_if(part.parts_->layouts, is_deepest) == 1;
  for (std::size_t index = 0; index < part.part_count(); ++index) {
    const Layout child = part.part(index).moved(part.offset_);
    has_one_deepest&& is_deepest(child) ? append_flat(child) : append_whole(child);
  }
}

void Layout::Builder::append_whole(const Layout& part) {
  if (part.bytes() == 0) return;
  auto& [layouts, ends, runs, depth] = *list_;
  const std::size_t end = (ends.empty() ? 0 : ends.back()) + part.bytes();
  const auto extends = [&](std::ptrdiff_t offset, std::size_t& bytes) {
    if (!part.is_run() || offset + static_cast<std::ptrdiff_t>(bytes) != part.offset_) return false;
    bytes += part.bytes();
    list_->ends.back() = end;
    return true;
  };
  if (!runs.empty() && extends(runs.back().offset, runs.back().bytes)) return;
  if (!layouts.empty() && layouts.back().is_run() && extends(layouts.back().offset_, layouts.back().item_bytes_))
    return;

  ends.push_back(end);
  if (layouts.empty() && part.is_run()) return runs.push_back({part.offset_, part.bytes()});
  for (const Parts::Run& earlier : std::exchange(runs, {})) layouts.push_back(run(earlier.bytes).moved(earlier.offset));
  layouts.push_back(part);
  if (part.parts_) depth = std::max(depth, part.parts_->depth + 1);
}

Layout Layout::Builder::finish() {
  if (list_->ends.empty()) return {};
  Layout layout = run(list_->ends.back());
  layout.parts_ = std::move(list_);
  return layout.part_count() == 1 ? layout.part(0) : layout;
}

Layout Layout::sequence(const std::vector<Layout>& parts) {
  Builder builder;
  for (const Layout& part : parts) builder.append(part);
  return builder.finish();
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
      layout.parts_ = std::make_shared<Parts>(Parts{{*this}, {bytes()}, {}, parts_ ? parts_->depth + 1 : 1});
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
    if (layout->part_count() > 1) break;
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
    if (position == 0 && !parts_->runs.empty() && bytes >= parts_->runs[index].bytes) {
      const std::size_t start = index > 0 ? ends[index - 1] : 0;
      const std::size_t end = std::upper_bound(ends.begin(), ends.end(), start + bytes) - ends.begin();
      mover.lists(item, std::span(parts_->runs).subspan(index, end - index), 1, 0);
      bytes -= ends[end - 1] - start;
      index = end - 1;
      continue;
    }
    if (!parts_->runs.empty()) {
      const std::size_t some = std::min(bytes, parts_->runs[index].bytes - position);
      mover.run(shifted(item, parts_->runs[index].offset + position), some);
      bytes -= some;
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
