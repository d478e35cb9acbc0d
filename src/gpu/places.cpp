#include "gpu/places.hpp"

#include <unordered_map>

namespace tutti::gpu {
namespace {

/// The OR of a layout's item size and stride, whose alignment limits the width of loads.
std::uint64_t bits_of(const Layout& layout) { return layout.item_bytes() | layout.stride(); }

class Flattener {
 public:
  explicit Flattener(std::vector<Part>& table) : table_(table) {}

  /// Appends the layout's parts to the table unless they are there, and returns the index of the first.
  std::uint32_t enter(const Layout& layout) {
    const auto [known, is_new] = starts_.try_emplace(layout.identity().get(), table_.size());
    const std::uint32_t first = known->second;
    if (!is_new) return first;
    table_.resize(first + layout.part_count());
    std::uint64_t start = 0;
    for (std::size_t i = 0; i < layout.part_count(); ++i) {
      const Layout part = layout.part(i);
      bits |= bits_of(part) | part.offset();
      const std::uint32_t inner = part.part_count() == 0 ? 0 : enter(part);
      table_[first + i] = {start, part.offset(), Loop::of(part.item_bytes(), part.stride()), inner,
                           static_cast<std::uint32_t>(part.part_count())};
      start += part.bytes();
    }
    return first;
  }

  std::uint64_t bits = 0;

 private:
  std::vector<Part>& table_;
  std::unordered_map<const void*, std::uint32_t> starts_;
};

}  // namespace

std::optional<Place> regular_place(const Buffer& buffer) {
  const std::optional<Grid> grid = buffer.grid();
  if (!grid) return std::nullopt;
  Place place{.address = reinterpret_cast<Address>(shifted(buffer.data, grid->offset))};
  std::uint64_t item_bytes = grid->run_bytes;
  for (const Grid::Loop& loop : grid->loops) {
    if (loop.count <= 1) continue;
    place.loops[place.depth++] = Loop::of(item_bytes, loop.stride);
    place.grain_bytes = grain_of(place.grain_bytes | item_bytes | loop.stride);
    item_bytes *= loop.count;
  }
  std::reverse(place.loops, place.loops + place.depth);
  return place;
}

Table::Table(const Layout& layout) {
  Flattener flattener(parts);
  flattener.enter(layout);
  grain_bytes = grain_of(flattener.bits);
}

Place irregular_place(const Buffer& buffer, Address parts, std::uint16_t table_grain_bytes) {
  const Layout& layout = *buffer.layout;
  return {.address = reinterpret_cast<Address>(shifted(buffer.data, layout.offset())),
          .parts = parts,
          .part_count = static_cast<std::uint32_t>(layout.part_count()),
          .depth = 1,
          .grain_bytes = grain_of(table_grain_bytes | bits_of(layout)),
          .loops = {Loop::of(layout.item_bytes(), layout.stride())}};
}

}  // namespace tutti::gpu
