#include "process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "failure.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

std::vector<fs::path> path_directories() {
  const char* path = std::getenv("PATH");
  const std::string_view list = path != nullptr ? path : "/bin:/usr/bin";
  std::vector<fs::path> directories;
  for (const std::string& entry : split_at_colons(list.empty() ? "." : list))
    directories.emplace_back(entry.empty() ? "." : entry);
  return directories;
}

bool is_present(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

[[noreturn]] void refuse_to_run(const fs::path& path) {
  const std::string quoted = "'" + path.string() + "'";
  if (!is_present(path)) {
    if (errno == EACCES) throw Failure(Status::not_executable, "cannot reach " + quoted + "; check its folders' modes");
    throw Failure(Status::not_found, "there is no program " + quoted + "; check the path");
  }
  if (fs::is_directory(path)) throw Failure(Status::not_executable, quoted + " is a directory; name a program");
  throw Failure(Status::not_executable, quoted + " is not executable; allow it with `chmod +x`");
}

[[noreturn]] void become_child(const Invocation& invocation, int output) {
  // If this command is killed, the job must not go on unseen.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  try {
    become(invocation);
  } catch (const Failure& failure) {
    std::fprintf(stderr, "tutti: %s\n", failure.what());
    _exit(failure.status());
  }
}

void forward_lines(int input, const std::function<void(const std::string&)>& on_line) {
  std::string pending;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; (got = read(input, block.data(), block.size())) > 0;) {
    pending.append(block.data(), static_cast<std::size_t>(got));
    for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
      on_line(pending.substr(0, end));
    }
  }
  if (!pending.empty()) on_line(pending);
}

}  // namespace

std::string environment(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value != nullptr ? value : "";
}

bool is_executable(const fs::path& path) { return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path); }

std::vector<fs::path> search_path(const std::string& name) {
  std::vector<fs::path> found;
  for (const fs::path& directory : path_directories()) {
    if (is_executable(directory / name)) found.push_back(fs::absolute(directory / name));
  }
  return found;
}

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (!is_executable(name)) refuse_to_run(name);
    return fs::absolute(name.starts_with("./") && !name.starts_with(".//") ? name.substr(2) : name);
  }
  if (const auto found = search_path(name); !found.empty()) return found.front();
  for (const fs::path& directory : path_directories()) {
    if (is_present(directory / name) && !fs::is_directory(directory / name)) refuse_to_run(directory / name);
  }
  throw Failure(Status::not_found, "there is no program '" + name + "' on the PATH; " +
                                       (is_executable(name) ? "write ./" + name : "give its path"));
}

void become(const Invocation& invocation) {
  for (const auto& [variable, value] : invocation.variables) setenv(variable.c_str(), value.c_str(), 1);
  std::vector<char*> argv;
  argv.reserve(invocation.words.size() + 1);
  for (const std::string& word : invocation.words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());

  const int cause = errno;
  const std::string path = find_program(argv[0]);
  if (cause == ENOENT) {
    throw Failure(Status::not_found, "the interpreter of '" + path + "' is missing; check its #! line or rebuild it");
  }
  throw Failure(Status::not_executable,
                "cannot run '" + path + "' (" + std::generic_category().message(cause) + "); check the file");
}

int read_lines(const Invocation& invocation, const std::function<void(const std::string&)>& on_line) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start " + invocation.words[0]);
  const Descriptor input(ends[0]);
  pid_t child = 0;
  {
    const Descriptor output(ends[1]);
    child = fork();
    if (child < 0) throw_errno("cannot start " + invocation.words[0]);
    if (child == 0) become_child(invocation, output.get());
  }
  forward_lines(input.get(), on_line);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace tutti::tools
