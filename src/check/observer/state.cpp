#include "check/observer/state.hpp"

#include <filesystem>

#include "check/observer/call_wait.hpp"
#include "check/observer/leftovers.hpp"
#include "mpi/runtime/node_memory.hpp"

namespace tutti::mpi {
namespace {

int threads_before_start = 0;
std::atomic<int> threads_of_mpi = 0;  ///< the MPI's and Tutti's

std::vector<std::string> explainer(const std::string& findings) {
  if (findings == "none") return {};
  // The program may change its folder later.
  return {plug_in_folder() + "/../../bin/tutti", "explain", "--", std::filesystem::absolute(findings)};
}

/// A thread that another has started during MPI_Init would count as the MPI's.
bool is_only_thread() {
  return !runtime->progress.is_threaded() || (threads_before_start == 1 && count_programs_threads() == 1);
}

check::Checker::Options checker_options(int job_size) {
  return {.job_size = job_size,
          .hang_after = std::chrono::seconds(runtime->settings.hang_seconds),
          .vocabulary = {function_names, plug_in_folder(), explainer(runtime->settings.findings)},
          .is_only_thread = is_only_thread,
          .abort = [] { native.Abort(abi.comm_world, check::stopped_status); }};
}

}  // namespace

CheckState::CheckState(Segment journals, int rank, int size)
    : memory(std::move(journals)),
      node_journals(memory.data(), rank),
      journal_writer(node_journals.own(), threads.allows_many()),
      checker(node_journals, journal_writer, transport, checker_options(size)),
      messages(size),
      comms(journal_writer, messages.traffic, rank) {}

void note_threads_before_start() { threads_before_start = count_threads(); }
void note_threads_after_start() { threads_of_mpi = count_threads() - threads_before_start; }
int count_programs_threads() { return count_threads() - threads_of_mpi; }

void start_checking(NativeBootstrap& world) {
  std::optional<Segment> journals = share_on_nodes(world, check::NodeJournals::bytes_for, "nothing is checked");
  if (!journals) return;
  auto* state = new CheckState(std::move(*journals), world.rank(), world.size());

  const int leads_node = runtime->engine.node_map().job_ranks().front() == world.rank();
  int nodes_so_far = 0;
  require(native.Scan(&leads_node, &nodes_so_far, 1, abi.int_type, abi.op(Operator::sum), state->world), "MPI_Scan");
  if (leads_node != 0) state->node_journals.head().node = nodes_so_far - 1;
  // All ranks have entered their journals once this returns.
  std::int64_t nothing = 0;
  world.maximize({&nothing, 1});

  state->checker.open();
  runtime->progress.set_oversubscribed(runtime->engine.get().conditions().oversubscribed);
  check_state = state;
  runtime->poll_checker = CallWait::poll;
}

void stop_checking() {
  if (check_state == nullptr) return;
  CheckState& state = *check_state;
  // If the program has gone round Tutti's MPI_Finalize, the report points to Tutti.
  const check::Site current = own_thread_state.site;
  const check::Site site = current.is_current ? current : check::Site{1, false, static_cast<Word>(Function::Finalize)};
  const std::uint64_t own = state.comms.close_all(site);
  state.journal_writer.add({.site = site});

  CallWait wait(own_thread_state, site);
  wait.until = check::Wait::Until::finalize;
  std::uint64_t sum = 0;
  RequestHandle request;
  native.Iallreduce(&own, &sum, 1, abi.uint64_type, abi.op(Operator::sum), state.world, &request);
  Waiter(runtime->engine.get().waiting()).until([&] { return has_ended(request); });
  if (sum != 0) state.checker.stop_job({}, "ranks have made different collective calls, which are no longer on record");

  state.checker.warn(find_leftovers(state).all());
  runtime->poll_checker = nullptr;
  check_state = nullptr;
  state.checker.close();
  state.checker.drain();
  native.Comm_free(&state.world);
  native.Comm_free(&state.second_world);
}

}  // namespace tutti::mpi
