#include "native/types/probe_type.hpp"

#include <cstdint>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace tutti::mpi {
namespace {

constexpr std::size_t most_bytes = 256 * mib;

/// For each byte of the packed element, how far it lies above the true lower bound.
std::vector<std::uint32_t> find_sources(TypeHandle type, const TypeMeasures& measures, const PrivateComm& comm) {
  std::vector<std::uint8_t> memory(measures.true_extent);
  std::vector<std::uint8_t> packed(measures.bytes);
  std::vector<std::uint32_t> sources(measures.bytes);
  for (int shift = 0; memory.size() >> shift > 0; shift += 8) {
    for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = i >> shift;
    comm.pack(shifted(memory.data(), -measures.true_lower_bound), type, packed);
    for (std::size_t i = 0; i < packed.size(); ++i) sources[i] |= std::uint32_t{packed[i]} << shift;
  }
  return sources;
}

}  // namespace

Layout probe_type(TypeHandle type, const TypeMeasures& measures, const PrivateComm& comm) {
  if (measures.bytes > most_bytes || static_cast<std::size_t>(measures.true_extent) > most_bytes) {
    throw Error("a datatype is too unusual to decode and too large to probe; set its collective to `host`");
  }
  const std::vector<std::uint32_t> sources = find_sources(type, measures, comm);
  std::vector<Layout> runs;
  for (std::size_t start = 0, end = 1; start < sources.size(); ++end) {
    if (end < sources.size() && sources[end] == sources[end - 1] + 1) continue;
    runs.push_back(Layout::run(end - start).moved(measures.true_lower_bound + sources[start]));
    start = end;
  }
  return Layout::sequence(runs);
}

}  // namespace tutti::mpi
