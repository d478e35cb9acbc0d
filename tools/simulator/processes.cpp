#include "simulator/processes.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <map>

#include "base/cpus.hpp"
#include "base/descriptor.hpp"
#include "base/library.hpp"
#include "installation.hpp"
#include "simulator/routes.hpp"

namespace tutti::tools {
namespace {

auto* find_flows() {
  const std::filesystem::path path = plug_in_folder() / "simgrid.so";
  if (!std::filesystem::exists(path))
    throw Error("Tutti was built without SimGrid 3.32; install libsimgrid-dev and run `make` again");
  return Library({path.c_str()}, "libsimgrid3.32").find<decltype(tutti_flows)>("tutti_flows");
}

/// Its file gets the outcome, or else the cause of its failure.
class Child {
 public:
  explicit Child(FunctionRef<Outcome()> work) : file_(memfd_create("simulation", MFD_CLOEXEC)) {
    std::fflush(nullptr);
    if (!file_ || (process_ = fork()) < 0) throw_errno("cannot start a simulation");
    if (process_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(file_.get(), STDOUT_FILENO);
    dup2(file_.get(), STDERR_FILENO);
    try {
      const Outcome outcome = work();
      _exit(pwrite(file_.get(), &outcome, sizeof outcome, 0) == sizeof outcome ? 0 : 1);
    } catch (const std::exception& error) {
      std::fputs(error.what(), stderr);
      _exit(1);
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  pid_t process() const { return process_; }

  Outcome finish(int status, const Network& network) {
    process_ = 0;
    if (Outcome outcome; status == 0 && pread(file_.get(), &outcome, sizeof outcome, 0) == sizeof outcome)
      return outcome;
    std::string text(400, '\0');
    text.resize(std::max<ssize_t>(pread(file_.get(), text.data(), text.size(), 0), 0));
    text.erase(0, text.find_first_not_of('\n'));
    text = text.empty() && WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : text.substr(0, text.find('\n'));
    throw Error(fmt::format("{} cannot be simulated ({}); {}", network.graph.title, text,
                            network.is_platform ? "check the platform" : "try fewer nodes"));
  }

 private:
  Descriptor file_;
  pid_t process_ = 0;
};

}  // namespace

void require_simgrid() { find_flows(); }

std::vector<Outcome> simulate_apart(std::size_t count, const Hardware& hardware,
                                    FunctionRef<const Network&(std::size_t)> network_of,
                                    FunctionRef<Estimate(std::size_t, SimulatedJob&)> simulate,
                                    FunctionRef<void(std::size_t)> on_start) {
  auto* const make_flows = find_flows();
  const auto work = [&](std::size_t index) {
    const Network& network = network_of(index);
    Flows& flows = *make_flows();
    const Routes routes(network.graph);
    Outcome outcome{.nodes = network.graph.nodes};
    if (network.is_platform) outcome.nodes = flows.load(network.graph.title.c_str());
    if (!network.is_platform) flows.build(hardware.nodes, routes.links(), hardware.link, routes);
    SimulatedJob job(hardware, network, flows);
    outcome.estimate = simulate(index, job);
    job.latest_algorithm.copy(outcome.way.data(), outcome.way.size() - 1);
    return outcome;
  };

  std::signal(SIGCHLD, SIG_DFL);
  std::vector<Outcome> outcomes(count);
  std::map<std::size_t, Child> running;
  const int cpus = usable_cpus();
  for (std::size_t next = 0; next < count || !running.empty();) {
    if (next < count && std::ssize(running) < cpus) {
      on_start(next);
      running.try_emplace(next, [&] { return work(next); });
      ++next;
      continue;
    }
    int status = 0;
    const pid_t ended = wait(&status);
    const auto found = std::ranges::find(running, ended, [](const auto& entry) { return entry.second.process(); });
    if (found == running.end()) continue;
    outcomes[found->first] = found->second.finish(status, network_of(found->first));
    running.erase(found);
  }
  return outcomes;
}

}  // namespace tutti::tools
