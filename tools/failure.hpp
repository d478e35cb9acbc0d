#pragma once

#include <string>

#include "base/error.hpp"

namespace tutti::tools {

/// Exit statuses beyond the 1 of a plain Error, with the meanings that shells give them.
enum class Status { usage = 2, not_executable = 126, not_found = 127 };

/// An Error that ends the command with a status of its own.
class Failure : public Error {
 public:
  Failure(Status status, const std::string& text) : Error(text), status_(status) {}
  int status() const { return static_cast<int>(status_); }

 private:
  Status status_;
};

[[noreturn]] inline void throw_usage(const std::string& text) { throw Failure(Status::usage, text); }

/// What `read` returns. Its Error counts as a mistake in the command line.
template <class Read>
auto as_usage(Read read) try {
  return read();
} catch (const Error& error) {
  throw_usage(error.what());
}

}  // namespace tutti::tools
