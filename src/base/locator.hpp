#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tutti {

/// A loaded program or library, or the file of a script.
struct Module {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t bias = 0;
  std::array<char, 488> path{};

  /// The byte before a return address belongs to the call.
  std::uint64_t offset_of_call(std::uint64_t return_address) const { return return_address - 1 - bias; }
};

/// The module that holds the address. Its range is empty if there is none.
Module module_at(std::uint64_t address);

/// Addresses from here on are no code's. The offset of a call in a script is this plus its line.
inline constexpr std::uint64_t script_base = std::uint64_t{1} << 54;

/// An address that stands for line 0 of the script in `module_at`. Its lines follow. Thread-safe.
std::uint64_t enter_script(const std::string& path);

/// Turns addresses into lines of source, with the program `locate`. Reading debug information is slow, so a
/// caller first calls `frames` for every address, then `look_up`, and then `frames` again for the results.
class Locator {
 public:
  struct Frame {
    std::string function;  ///< may be empty
    std::string place;     ///< "FILE:LINE", or else "MODULE+0xOFFSET"
    bool has_line = false;
  };

  /// `folder` has Tutti's plug-ins.
  explicit Locator(const std::string& folder) : program_(folder + "/locate") {}

  /// The call at this offset, and those that it is inlined into. `path` is empty if the module is unknown.
  const std::vector<Frame>& frames(const std::string& path, std::uint64_t offset);

  void look_up();

 private:
  std::string program_;
  std::map<std::string, std::map<std::uint64_t, std::vector<Frame>>> modules_;
};

}  // namespace tutti
