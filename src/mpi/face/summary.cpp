#include "mpi/face/summary.hpp"

#include <string>

#include "base/log.hpp"
#include "mpi/face/host.hpp"
#include "team/algorithms.hpp"

namespace tutti::mpi {
namespace {

void print_row(Collective collective, std::string_view path, std::uint64_t calls, std::string_view reason = {}) {
  if (calls == 0) return;
  char row[128];
  std::snprintf(row, sizeof row, "%-20s %-13s %12llu", std::string(name_of(collective)).c_str(),
                std::string(path).c_str(), static_cast<unsigned long long>(calls));
  say(reason.empty() ? row : row + (" (" + std::string(reason) + ")"));
}

}  // namespace

Summary::Summary() : counts_(algorithm_table().size() + collective_count * refusal_texts.size()) {}

Summary::Summary(std::vector<std::uint64_t> served, const RefusalCounts& refusals) : counts_(std::move(served)) {
  for (const auto& reasons : refusals) counts_.insert(counts_.end(), reasons.begin(), reasons.end());
}

void Summary::print_for_job() const {
  std::vector<std::uint64_t> sums(counts_.size());
  host.Reduce(counts_.data(), sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (HostBootstrap(MPI_COMM_WORLD).rank() != 0) return;

  const auto table = algorithm_table();
  std::size_t next_refusal = table.size();
  for (const Collective collective : all_collectives) {
    for (std::size_t entry = 0; entry < table.size(); ++entry) {
      if (table[entry].collective == collective) print_row(collective, table[entry].algorithm->name, sums[entry]);
    }
    for (const std::string_view reason : refusal_texts) print_row(collective, "host", sums[next_refusal++], reason);
  }
}

}  // namespace tutti::mpi
