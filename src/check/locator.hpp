#pragma once

#include <map>
#include <string>
#include <vector>

#include "check/testimony.hpp"

namespace tutti::check {

/// Turns ranks' addresses into lines of source, with binutils' addr2line. Reading a program's debug information is
/// slow, so a caller asks for all that it needs, calls `look_up`, and asks again.
class Locator {
 public:
  struct Frame {
    std::string function;  ///< may be empty
    std::string place;     ///< "FILE:LINE", or else "MODULE+0xOFFSET"
    bool has_line = false;
  };

  /// The call that returns to `address`, and those that it is inlined into.
  const std::vector<Frame>& frames(const Testimony& witness, std::uint64_t address);

  void look_up();

 private:
  std::map<std::string, std::map<std::uint64_t, std::vector<Frame>>> modules_;
};

/// The lines that a program prints, which are none if it cannot be run. It gets no variables, so it runs without Tutti.
std::vector<std::string> output_of(const std::vector<std::string>& command);

}  // namespace tutti::check
