#pragma once

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>

namespace tutti {

/// How a call or an operation has ended, in every layer. Tutti's own results are negative. A positive one is an error
/// code of the MPI, which has called the program's error handler already.
enum class Result : std::int32_t {
  ok = 0,
  declined = -1,     ///< no error: the next algorithm, or the MPI, has to run the call
  truncated = -2,    ///< a peer sent more than fits, or the lengths or elements in a reduction differ
  underfilled = -3,  ///< a broadcast brought less than this rank has room for
  mismatch = -4,     ///< a peer has made another call
  no_memory = -5,
  internal = -6,
  bad_buffer = -7,
  bad_count = -8,
  bad_type = -9,
  bad_root = -10,
  bad_operator = -11,
  bad_request = -12,
  bad_argument = -13,
  not_held = -14,  ///< a thread's hold on a region is not the one that the call needs
};

/// A failure that cannot be returned, with one line for the user: the cause and, where there is one, the fix.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& text, Result kind = Result::internal) : std::runtime_error(text), result(kind) {}

  Result result;
};

/// Throws `what` followed by the text of errno.
[[noreturn]] inline void throw_errno(const std::string& what) {
  throw Error(what + ": " + std::generic_category().message(errno));
}

}  // namespace tutti
