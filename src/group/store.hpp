#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/bootstrap.hpp"

namespace tutti {

using Patience = std::chrono::milliseconds;

/// Notices that all ranks of a group can read, wherever they are. A face lends one. No call waits for another rank.
class Store {
 public:
  virtual ~Store() = default;

  virtual void post(const std::string& key, const std::string& value) = 0;
  virtual bool has(const std::vector<std::string>& keys) = 0;
  /// They must be there.
  virtual std::vector<std::string> read(const std::vector<std::string>& keys) = 0;
};

/// Exchanges over a store. One that outlasts the patience throws Error, naming the ranks that have not come.
class StoreBootstrap final : public Bootstrap {
 public:
  StoreBootstrap(Store& store, int rank, int size, Patience patience)
      : Bootstrap(rank, size), store_(store), patience_(patience) {}

 private:
  void broadcast_bytes(void* data, std::size_t bytes) override { exchange(data, data, bytes, 1); }
  void allgather_bytes(const void* mine, void* all, std::size_t bytes) override { exchange(mine, all, bytes, size()); }
  /// The first `speakers` ranks post.
  void exchange(const void* mine, void* all, std::size_t bytes, int speakers);

  Store& store_;
  Patience patience_;
  int exchanges_ = 0;
};

}  // namespace tutti
