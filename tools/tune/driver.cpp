// The MPI program behind `tutti tune`; protocol.hpp gives its arguments and output.
#include <algorithm>
#include <cstdio>
#include <sstream>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "model/tuning_file.hpp"
#include "tune/fit.hpp"
#include "tune/mpi_lab.hpp"
#include "tune/protocol.hpp"
#include "tune/search.hpp"

namespace tutti::tools {
namespace {

std::string own_mpi() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return mpi_name(version.c_str());
}

/// The lines to print.
std::string tune(double seconds, const std::vector<CallShape>& wanted) {
  MpiLab lab(batch_seconds_within(seconds));
  const Placement& placement = lab.placement();
  const double waited_before = cpu_wait_seconds();
  try {
    Tuning tuning{machine_name(), fit_model(lab)};
    Findings findings = search(lab, tuning.model, wanted, seconds);
    tuning.teams.push_back({placement.shape(), own_mpi(), std::move(findings.rules), placement.network_shape});
    std::ostringstream lines;
    std::istringstream file(print_tuning(tuning));
    for (std::string line; std::getline(file, line);) lines << file_tag << ' ' << line << '\n';
    double busy_share = (cpu_wait_seconds() - waited_before) / lab.seconds();
    if (placement.situation.oversubscribed) busy_share = 0;
    MPI_Allreduce(MPI_IN_PLACE, &busy_share, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    lines << done_tag << ' ' << lab.measurements << ' ' << findings.skipped << ' ' << findings.gain << ' ' << busy_share
          << '\n';
    return lines.str();
  } catch (const WrongExperiment& wrong) {
    const auto& [party, call, method] = wrong.experiment;
    throw Error("WRONG RESULT from " + print_method(method, placement.nodes > 1) + " in " + describe(call) +
                "; please report it, and leave that collective out with --ops");
  }
}

}  // namespace
}  // namespace tutti::tools

int main(int argc, char** argv) {
  using namespace tutti;
  if (argc < 4 || argc % 2 != 0) {
    std::fputs("tutti: this program is a part of `tutti tune`; run that instead\n", stderr);
    return 2;
  }
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::string answer;
  try {
    const std::vector<tools::Cell> cells = tools::cells_in(argv + 2, argv + argc);
    answer = tools::tune(std::atof(argv[1]), {cells.begin(), cells.end()});
  } catch (const Error& error) {
    // All ranks have it, and MPI_Abort could lose the line.
    answer = std::string(tools::failed_tag) + ' ' + error.what() + '\n';
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: rank %d of the tuner failed: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (rank == 0) std::fputs(answer.c_str(), stdout);
  std::fflush(stdout);
  MPI_Finalize();
}
