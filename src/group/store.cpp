#include "group/store.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {

void OptionalStore::set(const std::string& key, const std::string& value) try {
  if (!is_gone_) store_.set(key, value);
} catch (const std::exception&) {
  is_gone_ = true;
}

std::optional<std::string> OptionalStore::find(const std::string& key) try {
  if (is_gone_ || !store_.has({key})) return std::nullopt;
  return store_.read({key}).front();
} catch (const std::exception&) {
  is_gone_ = true;
  return std::nullopt;
}

void StoreBootstrap::exchange(const void* mine, void* all, std::size_t bytes, int writers) {
  using namespace std::chrono;
  const std::string prefix = "exchange/" + std::to_string(exchanges_++) + '/';
  std::vector<std::string> keys(writers);
  for (int writer = 0; writer < writers; ++writer) keys[writer] = prefix + std::to_string(writer);
  if (rank() < writers) store_.set(keys[rank()], {static_cast<const char*>(mine), bytes});
  for (const auto start = steady_clock::now(); !store_.has(keys);) {
    if (meanwhile) meanwhile();
    const auto waited = steady_clock::now() - start;
    std::vector<int> missing;
    for (int writer = 0; waited > timeout_ && writer < writers; ++writer) {
      if (!store_.has({keys[writer]})) missing.push_back(writer);
    }
    if (!missing.empty())
      throw Error(name_ranks(missing) + " did not join the group within " +
                  format_seconds(duration<double>(timeout_).count()));
    std::this_thread::sleep_for(std::clamp<steady_clock::duration>(waited / 8, 100us, 20ms));
  }
  auto* next = static_cast<char*>(all);
  for (const std::string& value : store_.read(keys)) {
    if (value.size() != bytes) throw Error("the ranks run different versions of Tutti; install one on all hosts");
    next = std::ranges::copy(value, next).out;
  }
}

}  // namespace tutti
