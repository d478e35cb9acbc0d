#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

namespace tutti::check {

/// A seqlock: a value in shared memory with one writer at a time, which never waits, and any number of readers.
template <class Value>
class Cell {
 public:
  [[gnu::always_inline]] void store(const Value& value) {
    const std::uint64_t version = version_.load(std::memory_order_relaxed);
    version_.store(version + 1, std::memory_order_relaxed);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(&value) + i * sizeof word, sizeof word);
      words_[i].store(word, std::memory_order_release);
    }
    version_.store(version + 2, std::memory_order_release);
  }

  /// Empty if the value has never been written, or if every attempt overlapped a write.
  std::optional<Value> load() const {
    for (int tries = 0; tries < 16; ++tries) {
      const std::uint64_t before = version();
      if (before == 0) break;
      std::array<std::uint64_t, count> words;
      for (std::size_t i = 0; i < count; ++i) words[i] = words_[i].load(std::memory_order_acquire);
      if (before % 2 == 1 || version() != before) continue;
      Value value;
      std::memcpy(static_cast<void*>(&value), words.data(), sizeof value);
      return value;
    }
    return std::nullopt;
  }

  std::uint64_t version() const { return version_.load(std::memory_order_acquire); }

 private:
  static constexpr std::size_t count = sizeof(Value) / sizeof(std::uint64_t);
  static_assert(count * sizeof(std::uint64_t) == sizeof(Value));

  std::atomic<std::uint64_t> version_;
  std::array<std::atomic<std::uint64_t>, count> words_;
};

/// The same for any number of bytes up to a limit.
template <std::size_t capacity>
class BytesCell {
 public:
  /// More than fit are stored as none.
  void store(std::span<const std::byte> bytes) {
    if (bytes.size() > capacity) bytes = {};
    const std::uint64_t version = version_.load(std::memory_order_relaxed);
    version_.store(version + 1, std::memory_order_relaxed);
    bytes_.store(bytes.size(), std::memory_order_release);
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      words_[at / sizeof word].store(word, std::memory_order_release);
    }
    version_.store(version + 2, std::memory_order_release);
  }

  /// Empty if it has overlapped a write.
  std::vector<std::byte> load() const {
    const std::uint64_t before = version();
    std::vector<std::byte> bytes(bytes_.load(std::memory_order_acquire));
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      const std::uint64_t word = words_[at / sizeof word].load(std::memory_order_acquire);
      std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
    }
    if (before % 2 == 1 || version() != before) bytes.clear();
    return bytes;
  }

  std::uint64_t version() const { return version_.load(std::memory_order_acquire); }

 private:
  std::atomic<std::uint64_t> version_;
  std::atomic<std::size_t> bytes_;
  std::array<std::atomic<std::uint64_t>, capacity / sizeof(std::uint64_t)> words_;
};

}  // namespace tutti::check
