#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

namespace tutti {

/// How a group of ranks communicates during set-up, before it shares memory. A binding provides this to the engine.
class Bootstrap {
 public:
  Bootstrap(int rank, int size) : rank_(rank), size_(size) {}
  virtual ~Bootstrap() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Everyone's value, by rank. Collective and blocking.
  template <class T>
  requires std::is_trivially_copyable_v<T> std::vector<T> allgather(const T& mine) {
    std::vector<T> all(size_);
    allgather_bytes(&mine, all.data(), sizeof(T));
    return all;
  }

  /// Gives all ranks the values of rank 0. Collective and blocking.
  template <class T>
  requires std::is_trivially_copyable_v<T>
  void broadcast(std::span<T> values) { broadcast_bytes(values.data(), values.size_bytes()); }

  /// If set, an exchange calls this again and again while it waits.
  std::function<void()> meanwhile;

 private:
  virtual void broadcast_bytes(void* data, std::size_t bytes) = 0;
  virtual void allgather_bytes(const void* mine, void* all, std::size_t bytes) = 0;

  int rank_;
  int size_;
};

}  // namespace tutti
