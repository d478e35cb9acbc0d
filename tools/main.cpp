#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>

#include "commands.hpp"
#include "failure.hpp"

namespace {

/// Keeps the message on one line even if it quotes an argument that has several.
int report(std::string text, int status) {
  std::replace(text.begin(), text.end(), '\n', ' ');
  std::fflush(stdout);
  std::fprintf(stderr, "tutti: %s\n", text.c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    tutti::tools::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) tutti::throw_errno("cannot write to standard output");
    return 0;
  } catch (const tutti::tools::Failure& failure) {
    return report(failure.what(), failure.status());
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
