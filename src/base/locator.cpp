#include "base/locator.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstring>
#include <span>

#include "base/spawn.hpp"

namespace tutti {
namespace {

std::string hexadecimal(std::uint64_t value) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%" PRIx64, value);
  return text;
}

/// addr2line prints a question mark or 0 for a line that it does not know, and may add a discriminator.
Locator::Frame frame_of(const std::string& function, std::string place, const std::string& fallback) {
  place.erase(std::min(place.rfind(" (discriminator "), place.size()));
  const bool has_line = !place.ends_with(":?") && !place.ends_with(":0");
  return {function == "??" ? "" : function, has_line ? place : fallback, has_line};
}

}  // namespace

Module module_at(std::uint64_t address) {
  Module module{.start = address};
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    auto& found = *static_cast<Module*>(data);
    for (const auto& part : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uint64_t start = object->dlpi_addr + part.p_vaddr;
      if (part.p_type != PT_LOAD || found.start - start >= part.p_memsz) continue;
      found = {start, start + part.p_memsz, object->dlpi_addr};
      char path[PATH_MAX];
      if (realpath(object->dlpi_name[0] != '\0' ? object->dlpi_name : "/proc/self/exe", path) != nullptr)
        std::copy_n(path, std::min(std::strlen(path), found.path.size() - 1), found.path.begin());
      return 1;
    }
    return 0;
  };
  if (dl_iterate_phdr(look, &module) == 0) module.end = module.start;
  return module;
}

const std::vector<Locator::Frame>& Locator::frames(const std::string& path, std::uint64_t offset) {
  std::vector<Frame>& found = modules_[path][offset];
  if (found.empty()) found = {{"", (path.empty() ? "" : path + '+') + hexadecimal(offset)}};
  return found;
}

void Locator::look_up() {
  for (auto& [path, offsets] : modules_) {
    if (path.empty()) continue;
    std::vector<std::string> command = {"addr2line", "-a", "-f", "-i", "-C", "-e", path};
    for (const auto& [offset, frames] : offsets) command.push_back(hexadecimal(offset));
    // Each address is followed by a function and a place for each frame.
    const std::vector<std::string> lines = output_of(command);
    std::size_t at = 0;
    for (auto& [offset, frames] : offsets) {
      std::vector<Frame> found;
      for (++at; at + 1 < lines.size() && !lines[at].starts_with("0x"); at += 2)
        found.push_back(frame_of(lines[at], lines[at + 1], frames.front().place));
      if (!found.empty()) frames = std::move(found);
    }
  }
}

}  // namespace tutti
