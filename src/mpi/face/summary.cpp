#include "mpi/face/summary.hpp"

#include "base/log.hpp"
#include "mpi/face/host.hpp"
#include "team/algorithms.hpp"

namespace tutti::mpi {
namespace {

std::string name_of_kind(std::size_t kind) {
  if (kind == static_cast<std::size_t>(neighbourhood_kind)) return "neighbourhood";
  const std::string name(collective_names[kind % collective_count]);
  return kind < collective_count ? name : kind < 2 * collective_count ? 'i' + name : name + "_init";
}

}  // namespace

Summary::Summary() : Summary(std::vector<std::uint64_t>(algorithm_table().size()), {}, {}) {}

Summary::Summary(const std::vector<std::uint64_t>& served, const CallCounts& calls, const CourierCounts& messages) {
  const auto table = algorithm_table();
  for (std::size_t kind = 0; kind < kind_count; ++kind) {
    const std::string name = name_of_kind(kind);
    for (std::size_t entry = 0; entry < table.size(); ++entry) {
      if (index_of(table[entry].collective) == kind) add({name, table[entry].algorithm->name}, served[entry]);
    }
    for (std::size_t reason = 0; reason < refusal_texts.size(); ++reason)
      add({name, reason == 0 ? "board" : "host", refusal_texts[reason]}, calls[kind][reason]);
  }
  add({"message", "courier"}, messages.sent);
  add({"message", "host", "no room left, or the receiver cannot reach this rank"}, messages.refused);
  add({"chunk", "staged"}, messages.staged);
  add({"chunk", "direct"}, messages.direct);
  add({"chunk", "cma"}, messages.by_kernel);
  add({"chunk", "pushed", "by another rank than its receiver"}, messages.for_others);
}

void Summary::add(Row row, std::uint64_t count) {
  rows_.push_back(std::move(row));
  counts_.push_back(count);
}

void Summary::print_for_job() const {
  std::vector<std::uint64_t> sums(counts_.size());
  host.Reduce(counts_.data(), sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (HostBootstrap(MPI_COMM_WORLD).rank() != 0) return;

  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (sums[i] == 0) continue;
    const Row& row = rows_[i];
    char text[128];
    std::snprintf(text, sizeof text, "%-20s %-13s %12llu", row.call.c_str(), std::string(row.path).c_str(),
                  static_cast<unsigned long long>(sums[i]));
    say(row.remark.empty() ? text : text + (" (" + std::string(row.remark) + ")"));
  }
}

}  // namespace tutti::mpi
