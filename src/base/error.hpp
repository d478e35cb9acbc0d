#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace tutti {

/// A failure whose text is one line for the user: the cause and, where there is one, the fix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws `what` followed by the text of errno.
[[noreturn]] inline void throw_errno(const std::string& what) {
  throw Error(what + ": " + std::generic_category().message(errno));
}

}  // namespace tutti
