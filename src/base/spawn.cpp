#include "base/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <span>

#include "base/descriptor.hpp"

namespace tutti {

std::vector<std::string> output_of(const std::vector<std::string>& command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::vector<char*> words(command.size() + 1);
  std::transform(command.begin(), command.end(), words.begin(),
                 [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words.front(), &actions, nullptr, words.data(), &words.back());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return {};
  writing = Descriptor();

  std::vector<std::string> lines(1);
  char block[4096];
  for (ssize_t bytes = 0; (bytes = TEMP_FAILURE_RETRY(read(reading.get(), block, sizeof block))) > 0;) {
    for (const char c : std::span(block, bytes)) c == '\n' ? void(lines.emplace_back()) : lines.back().push_back(c);
  }
  lines.pop_back();
  waitpid(child, nullptr, 0);
  return lines;
}

}  // namespace tutti
