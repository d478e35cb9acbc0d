#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "native/abi.hpp"

namespace tutti::mpi {

/// Its upper bits are the best mixed.
inline std::uint64_t hash_of(Word word) { return word * 0x9e3779b97f4a7c15U; }

/// What Tutti knows about the MPI's objects, by handle. Thread-safe, given that MPI forbids freeing an object while
/// another thread passes it to a call. No lock is held while a value is made or destroyed.
template <class Handle, class Value>
class Registry {
 public:
  Registry() {
    for (auto& line : cache_) line = &no_entry_;
  }

  /// The value, or null.
  [[gnu::always_inline]] Value* find(Handle handle) {
    Value* value = find_cached(handle);
    return value != nullptr ? value : search(handle);
  }

  /// The same in two loads and a comparison, if `find` has lately seen the handle. Otherwise null.
  [[gnu::always_inline]] Value* find_cached(Handle handle) {
    Entry* entry = cache_[line_of(handle)].load(std::memory_order_acquire);
    if (entry->key.load(std::memory_order_acquire) != handle.word) [[unlikely]]
      return nullptr;
    if (entry == nullptr) __builtin_unreachable();
    return &*entry->value;
  }

  /// Adds the value unless another thread was first. Returns the one in force, and whether it is this one.
  std::pair<Value*, bool> insert(Handle handle, Value&& value) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_handle_.find(handle); found != by_handle_.end()) return {&*found->second->value, false};
    if (vacant_.empty()) vacant_.push_back(&entries_.emplace_back());
    Entry* entry = vacant_.back();
    if (spare_node_) {
      spare_node_.key() = handle;
      spare_node_.mapped() = entry;
      by_handle_.insert(std::move(spare_node_));
    } else {
      by_handle_[handle] = entry;
    }
    vacant_.pop_back();
    entry->value.emplace(std::move(value));
    entry->key.store(handle.word, std::memory_order_release);
    cache_[line_of(handle)].store(entry, std::memory_order_release);
    return {&*entry->value, true};
  }

  void erase(Handle handle) {
    erase_if(handle, [](const Value&) { return true; });
  }

  template <class Predicate>
  void erase_if(Handle handle, Predicate holds) {
    std::optional<Value> doomed;
    const std::scoped_lock lock(mutex_);
    const auto found = by_handle_.find(handle);
    if (found == by_handle_.end() || !holds(*found->second->value)) return;
    Entry* entry = (spare_node_ = by_handle_.extract(found)).mapped();
    entry->key.store(no_key, std::memory_order_release);
    doomed.swap(entry->value);
    vacant_.push_back(entry);
  }

  /// No other thread may use the registry meanwhile.
  void clear() {
    while (!by_handle_.empty()) erase(by_handle_.begin()->first);
  }

 private:
  static constexpr std::uintptr_t no_key = UINTPTR_MAX;
  static constexpr int cache_bits = 10;

  /// Entries are used again but never freed, so a stale pointer in the cache is safe to follow.
  struct Entry {
    std::atomic<std::uintptr_t> key = no_key;
    std::optional<Value> value;
  };

  static std::size_t line_of(Handle handle) { return hash_of(handle.word) >> (64 - cache_bits); }

  [[gnu::noinline]] Value* search(Handle handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_handle_.find(handle);
    if (found == by_handle_.end()) return nullptr;
    cache_[line_of(handle)].store(found->second, std::memory_order_release);
    return &*found->second->value;
  }

  std::array<std::atomic<Entry*>, std::size_t{1} << cache_bits> cache_;
  Entry no_entry_;
  std::mutex mutex_;
  std::unordered_map<Handle, Entry*> by_handle_;
  typename std::unordered_map<Handle, Entry*>::node_type spare_node_;
  std::deque<Entry> entries_;
  std::vector<Entry*> vacant_;
};

}  // namespace tutti::mpi
