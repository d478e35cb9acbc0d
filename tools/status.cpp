// `tutti status`: where the ranks of the user's jobs on this node are.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <regex>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/long_wait.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/words.hpp"

namespace tutti::tools {
namespace {

namespace fs = std::filesystem;

/// A rank on a busy node may be late in showing its wait again.
constexpr auto longest_silence = 5 * LongWait::period;

/// The entries that can be read of a folder that may vanish meanwhile.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code ignored;
  for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator(); entry.increment(ignored))
    entries.push_back(entry->path());
  return entries;
}

std::optional<RankStatus> read_status(const fs::path& descriptor) {
  struct stat facts {};
  std::error_code ignored;
  if (!fs::read_symlink(descriptor, ignored).string().starts_with("/memfd:tutti ") ||
      stat(descriptor.c_str(), &facts) != 0 || facts.st_uid != geteuid() || facts.st_size != sizeof(RankStatus))
    return std::nullopt;
  const Descriptor file(open(descriptor.c_str(), O_RDONLY | O_CLOEXEC));
  // The rank may be writing, so it is read until it has stayed the same.
  std::array<std::byte, sizeof(RankStatus)> bytes{};
  for (auto earlier = bytes; pread(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes); earlier = bytes) {
    if (bytes != earlier) continue;
    const auto status = std::bit_cast<RankStatus>(bytes);
    return status.mark == RankStatus::current_mark ? std::optional(status) : std::nullopt;
  }
  return std::nullopt;
}

/// By job and rank.
std::map<int, std::map<int, RankStatus>> find_ranks() {
  std::map<int, std::map<int, RankStatus>> jobs;
  for (const fs::path& process : entries_of("/proc")) {
    for (const fs::path& descriptor : entries_of(process / "fd")) {
      const std::optional<RankStatus> status = read_status(descriptor);
      // A child that a rank has forked has the descriptor too.
      if (status && std::to_string(status->process) == process.filename()) jobs[status->job][status->rank] = *status;
    }
  }
  return jobs;
}

std::string command_of(int process) {
  std::vector<std::string> words;
  std::ifstream file(fmt::format("/proc/{}/cmdline", process));
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return shell_line(words);
}

bool is_stopped(int process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  const std::size_t state = line.rfind(") ");
  return state != std::string::npos && std::tolower(line[state + 2]) == 't';
}

/// Where one rank is.
struct Whereabouts {
  int rank;
  std::optional<double> seconds;  ///< of its wait, if it is in one of Tutti's
  std::string text;
  std::vector<std::pair<std::string, std::uint64_t>> stack;  ///< modules and offsets, the innermost first
};

Whereabouts whereabouts_of(const RankStatus& status, const std::map<int, RankStatus>& job, RankStatus::Time now) {
  Whereabouts found{status.rank};
  if (is_stopped(status.process)) return found.text = "stopped by a signal or a debugger", found;
  const bool is_waiting = now <= status.last_shown + longest_silence;
  std::vector<std::string> command = {plug_in_folder() / "locate", "--stack", std::to_string(status.process)};
  for (const std::uint64_t address : status.frames) {
    if (is_waiting) command.push_back(std::to_string(address));
  }
  for (const std::string& line : output_of(command))
    found.stack.emplace_back(line.substr(line.find(' ') + 1), std::stoull(line));
  if (!is_waiting) return found;
  found.seconds = std::chrono::duration<double>(now - status.start).count();
  const LongWait& wait = status.wait;
  std::vector<int> peers;
  for (const auto& [rank, other] : job) {
    if (wait.peers.test(other.node_rank)) peers.push_back(rank);
  }
  found.text = fmt::format("in {}", wait.call[0] != '\0' ? wait.call.data() : "a collective");
  if (wait.takes_any_source || !peers.empty())
    found.text += ", for " + (wait.takes_any_source ? "any rank" : name_ranks(peers));
  if (wait.tag >= 0) found.text += fmt::format(", tag {}", wait.tag);
  return found;
}

/// The text for a rank, less the time.
std::string describe(const Whereabouts& rank, Locator& locator) {
  static const std::regex mpi_function("P?MPIX?_[A-Z][a-z].*");
  std::string text = rank.text.empty() ? "in no long wait of Tutti's" : rank.text;
  std::vector<Locator::Frame> frames;
  for (const auto& [module, offset] : rank.stack) {
    const Locator::Frame& frame = locator.frames(module, offset).front();
    frames.push_back(frame);
    const bool is_tuttis = fs::path(module).filename().string().starts_with("libtutti");
    if (!rank.text.empty() || !(is_tuttis || std::regex_match(frame.function, mpi_function))) continue;
    // The outermost such frame is the program's call.
    if (!is_tuttis) text = "inside the MPI, in " + frame.function.substr(frame.function.find('M'));
    if (is_tuttis && !text.starts_with("inside")) text = "in a call that has not waited long";
    frames.clear();
  }
  if (frames.empty()) return text;
  if (rank.text.empty() && frames.size() == rank.stack.size()) text = "outside MPI";
  // A system's libraries may have lines too, of files that are not here.
  auto shown = std::ranges::find_if(
      frames, [](const Locator::Frame& frame) { return frame.has_line && frame.place.starts_with('/'); });
  if (shown == frames.end()) shown = frames.begin();
  return text + (shown->function.empty() ? "" : ", in " + shown->function) + " at " + shown->place;
}

void print_line(std::string line) {
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  fmt::print("{}\n", line);
}

void print_job(int number, const std::map<int, RankStatus>& job, RankStatus::Time now) {
  const RankStatus& first = job.begin()->second;
  print_line(fmt::format("job {}: {} ({} of {} ranks on this node)", number, command_of(first.process), job.size(),
                         first.size));
  std::vector<Whereabouts> ranks;
  Locator locator(plug_in_folder());
  for (const auto& [rank, status] : job) {
    for (const auto& [module, offset] : ranks.emplace_back(whereabouts_of(status, job, now)).stack)
      locator.frames(module, offset);
  }
  locator.look_up();

  struct Group {
    std::string text;
    std::vector<int> ranks;
    std::optional<double> seconds;  ///< the longest
  };
  std::vector<Group> groups;
  for (const Whereabouts& rank : ranks) {
    const std::string text = describe(rank, locator);
    auto group = std::ranges::find(groups, text, &Group::text);
    if (group == groups.end()) group = groups.insert(group, {text});
    group->ranks.push_back(rank.rank);
    group->seconds = std::max(group->seconds, rank.seconds);
  }
  for (const auto& [text, members, seconds] : groups)
    print_line(fmt::format("  {}: {}{}", name_ranks(members),
                           seconds ? "waiting " + format_seconds(*seconds) + ' ' : "", text));
}

}  // namespace

void status(int process) {
  auto jobs = find_ranks();
  std::erase_if(jobs, [&](const auto& job) {
    return process != 0 &&
           std::ranges::none_of(job.second, [&](const auto& rank) { return rank.second.process == process; });
  });
  if (jobs.empty() && process != 0)
    throw_usage(
        fmt::format("process {} is no rank of yours that runs under Tutti; leave --job out to see all", process));
  const RankStatus::Time now = std::chrono::steady_clock::now();
  if (jobs.empty()) fmt::print("No job of yours runs under Tutti on this node.\n");
  for (const auto& [number, job] : jobs) print_job(number, job, now);
}

}  // namespace tutti::tools
