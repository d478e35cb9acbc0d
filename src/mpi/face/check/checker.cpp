#include "mpi/face/check/checker.hpp"

#include <unistd.h>

#include <filesystem>

#include "mpi/face/check/observer.hpp"
#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/observed/catalogue.hpp"
#include "mpi/face/observed/node_memory.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

int threads_before_start = 0;
int threads_of_mpi = 0;  ///< the host's and Tutti's

std::vector<std::string> explainer(const std::string& findings) {
  if (findings == "none") return {};
  // The program may change its folder later.
  return {face_folder() + "/../../bin/tutti", "explain", "--", std::filesystem::absolute(findings)};
}

check::Checker::Options checker_options(int job_size) {
  return {.job_size = job_size,
          .hang_after = std::chrono::seconds(runtime->settings.hang_seconds),
          .vocabulary = {function_names, explainer(runtime->settings.findings)},
          .is_only_thread = [] { return !checker->threads.allows_many() || count_threads() - threads_of_mpi == 1; },
          .abort = [] { host.Abort(MPI_COMM_WORLD, check::stopped_status); }};
}

MPI_Comm copy_world() {
  MPI_Comm copy{};
  require(host.Comm_dup(MPI_COMM_WORLD, &copy), "MPI_Comm_dup");
  return copy;
}

}  // namespace

Checker::Checker(Segment journals, int rank, int size, bool may_lend_requests)
    : memory(std::move(journals)),
      lends_requests(may_lend_requests),
      node_journals(memory.data(), rank),
      journal_writer(node_journals.own(), threads.allows_many()),
      comm(copy_world()),
      checker(node_journals, journal_writer, transport, checker_options(size)),
      ledgers(journal_writer, rank) {}

void note_threads_before_start() { threads_before_start = count_threads(); }

void start_checking(HostBootstrap& world, bool lends_requests) {
  std::optional<Segment> journals = share_on_nodes(world, check::NodeJournals::bytes_for, "nothing is checked");
  if (!journals) return;
  auto* made = new Checker(std::move(*journals), world.rank(), world.size(), lends_requests);
  const int leads_node = runtime->engine.node_map().job_ranks().front() == world.rank();
  int nodes_so_far = 0;
  require(host.Scan(&leads_node, &nodes_so_far, 1, MPI_INT, MPI_SUM, made->comm), "MPI_Scan");
  if (leads_node != 0) made->node_journals.head().node = nodes_so_far - 1;
  // All have entered the journals of the node once this returns.
  std::int64_t nothing = 0;
  world.maximize({&nothing, 1});
  made->checker.open();
  runtime->requests.attach(runtime->engine.get());
  threads_of_mpi = count_threads() - threads_before_start;
  checker = made;
}

void attend_to_checks() {
  if (checker != nullptr) checker->checker.poll(&own_visit.pending_wait);
}

void stop_checking() {
  if (checker == nullptr) return;
  // If the program has gone round MPI_Finalize, the report points to Tutti.
  const check::Site site =
      own_visit.site.is_current ? own_visit.site : check::Site{1, false, static_cast<Word>(Function::Finalize)};
  const std::uint64_t own = checker->ledgers.close_all(site);
  checker->journal_writer.add({.site = site});
  std::uint64_t sum = 0;
  MPI_Request request{};
  host.Iallreduce(&own, &sum, 1, MPI_UINT64_T, MPI_SUM, checker->comm, &request);
  Waiter(runtime->engine.get().waiting()).until([&] {
    int ended = 0;
    host.Test(&request, &ended, MPI_STATUS_IGNORE);
    return ended != 0;
  });
  if (sum != 0)
    checker->checker.stop_job({}, "ranks have made different collective calls, which are no longer on record");
  checker->checker.close();
  Checker* closing = std::exchange(checker, nullptr);
  closing->checker.drain();
  host.Comm_free(&closing->comm);
}

}  // namespace tutti::mpi
