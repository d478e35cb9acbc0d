#include "base/locator.hpp"

#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <mutex>
#include <span>

#include "base/spawn.hpp"

namespace tutti {
namespace {

std::string hexadecimal(std::uint64_t value) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%" PRIx64, value);
  return text;
}

constexpr int line_bits = 24;

/// Also held during `fork`, whose child would else inherit the dynamic loader's lock from a thread that is in here.
std::mutex& modules_mutex() {
  static std::mutex& mutex = *[] {
    static std::mutex own;
    pthread_atfork([] { own.lock(); }, [] { own.unlock(); }, [] { own.unlock(); });
    return &own;
  }();
  return mutex;
}

std::vector<std::string>* scripts = nullptr;

void set_path(Module& module, std::string_view path) { path.copy(module.path.data(), module.path.size() - 1); }

}  // namespace

std::uint64_t enter_script(const std::string& path) {
  const std::scoped_lock lock(modules_mutex());
  if (scripts == nullptr) scripts = new std::vector<std::string>;
  const std::uint64_t index = std::ranges::find(*scripts, path) - scripts->begin();
  if (index == scripts->size()) scripts->push_back(path);
  return script_base + (index << line_bits) + 1;
}

Module module_at(std::uint64_t address) {
  const std::scoped_lock lock(modules_mutex());
  if (address >= script_base) {
    const std::uint64_t index = (address - script_base) >> line_bits;
    Module script{script_base + (index << line_bits), script_base + ((index + 1) << line_bits), index << line_bits};
    if (scripts != nullptr && index < scripts->size()) set_path(script, (*scripts)[index]);
    return script;
  }
  Module module{.start = address};
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    auto& found = *static_cast<Module*>(data);
    for (const auto& part : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uint64_t start = object->dlpi_addr + part.p_vaddr;
      if (part.p_type != PT_LOAD || found.start - start >= part.p_memsz) continue;
      found = {start, start + part.p_memsz, object->dlpi_addr};
      char path[PATH_MAX];
      if (realpath(object->dlpi_name[0] != '\0' ? object->dlpi_name : "/proc/self/exe", path) != nullptr)
        set_path(found, path);
      return 1;
    }
    return 0;
  };
  if (dl_iterate_phdr(look, &module) == 0) module.end = module.start;
  return module;
}

const std::vector<Locator::Frame>& Locator::frames(const std::string& path, std::uint64_t offset) {
  std::vector<Frame>& found = modules_[path][offset];
  if (found.empty() && offset >= script_base) found = {{"", path + ':' + std::to_string(offset - script_base), true}};
  if (found.empty()) found = {{"", (path.empty() ? "" : path + '+') + hexadecimal(offset)}};
  return found;
}

void Locator::look_up() {
  for (auto& [path, offsets] : modules_) {
    if (path.empty() || offsets.begin()->first >= script_base) continue;
    std::vector<std::string> command = {program_, path};
    for (const auto& [offset, frames] : offsets) command.push_back(hexadecimal(offset));
    // Each address is followed by a function and a place for each frame.
    const std::vector<std::string> lines = output_of(command);
    std::size_t at = 0;
    for (auto& [offset, frames] : offsets) {
      std::vector<Frame> found;
      for (++at; at + 1 < lines.size() && !lines[at].starts_with("0x"); at += 2)
        found.push_back(
            {lines[at], lines[at + 1].empty() ? frames.front().place : lines[at + 1], !lines[at + 1].empty()});
      if (!found.empty()) frames = std::move(found);
    }
  }
}

}  // namespace tutti
