#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/bootstrap.hpp"

namespace tutti {

using Timeout = std::chrono::milliseconds;

/// A key-value store that all ranks of a group can reach, supplied by the binding. No call waits for another rank.
class Store {
 public:
  virtual ~Store() = default;

  virtual void set(const std::string& key, const std::string& value) = 0;
  virtual bool has(const std::vector<std::string>& keys) = 0;
  /// All keys must exist.
  virtual std::vector<std::string> read(const std::vector<std::string>& keys) = 0;
};

/// The store as a group uses it after its start, only to explain failures. It ends with the rank that serves it, which
/// need not be in the group, and from then on it has no keys. For one thread at a time.
class OptionalStore {
 public:
  explicit OptionalStore(Store& store) : store_(store) {}

  bool is_gone() const { return is_gone_; }
  void set(const std::string& key, const std::string& value);
  std::optional<std::string> find(const std::string& key);

 private:
  Store& store_;
  bool is_gone_ = false;
};

/// Bootstrap collectives over a store. One that times out throws Error, naming the missing ranks.
class StoreBootstrap final : public Bootstrap {
 public:
  StoreBootstrap(Store& store, int rank, int size, Timeout timeout)
      : Bootstrap(rank, size), store_(store), timeout_(timeout) {}

 private:
  void broadcast_bytes(void* data, std::size_t bytes) override { exchange(data, data, bytes, 1); }
  void allgather_bytes(const void* mine, void* all, std::size_t bytes) override { exchange(mine, all, bytes, size()); }
  /// Each of the first `writers` ranks stores `mine`, and every rank reads all of those into `all`.
  void exchange(const void* mine, void* all, std::size_t bytes, int writers);

  Store& store_;
  Timeout timeout_;
  int exchanges_ = 0;
};

}  // namespace tutti
