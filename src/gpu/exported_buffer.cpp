#include "gpu/exported_buffer.hpp"

namespace tutti::gpu {
namespace {

/// The least that a GPU reads from memory at once.
constexpr std::size_t sector_bytes = 32;

}  // namespace

std::optional<ExportedBuffer> ExportedBuffer::of(Gpu& gpu, const Buffer& first, std::ptrdiff_t stride, int blocks) {
  const std::optional<Grid> grid = first.grid();
  if (!gpu.has_kernels() || !grid || (grid->run_bytes < sector_bytes && grid->run_bytes < first.bytes))
    return std::nullopt;
  const std::ptrdiff_t reach = stride * (blocks - 1);
  const Address begin = address_of(first.data) + grid->begin() + std::min<std::ptrdiff_t>(reach, 0);
  const Address end = address_of(first.data) + grid->end() + std::max<std::ptrdiff_t>(reach, 0);
  Address base = 0;
  const std::optional<Offer> offer = gpu.offer(begin, end, base);
  if (!offer) return std::nullopt;
  ExportedBuffer exported_buffer{*offer, *regular_place(first), stride};
  exported_buffer.place.address -= base;
  return exported_buffer;
}

ExportedBuffer ExportedBuffer::in_scratch(Gpu& gpu, Address address) {
  return {gpu.offer_scratch(), {address - gpu.scratch.base()}};
}

std::optional<End> ExportedBuffer::open(Gpu& gpu) const {
  const View view = gpu.views.open(offer);
  if (!view) return std::nullopt;
  End end{place, view};
  end.place.address += *view;
  return end;
}

}  // namespace tutti::gpu
