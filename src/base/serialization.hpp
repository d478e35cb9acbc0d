#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

// Plain values and vectors of them, as bytes of a message between ranks of one job.

namespace tutti {

template <class Value>
void append_one(std::vector<std::byte>& message, const Value& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  message.resize(message.size() + bytes.size());
  std::ranges::copy(bytes, message.end() - std::ssize(bytes));
}

template <class Value>
void append_one(std::vector<std::byte>& message, const std::vector<Value>& values) {
  append_one(message, values.size());
  for (const Value& value : values) append_one(message, value);
}

template <class Value>
void take_one(std::span<const std::byte>& message, Value& value) {
  std::copy_n(message.begin(), sizeof value, reinterpret_cast<std::byte*>(&value));
  message = message.subspan(sizeof value);
}

template <class Value>
void take_one(std::span<const std::byte>& message, std::vector<Value>& values) {
  std::size_t count = 0;
  take_one(message, count);
  values.resize(count);
  for (Value& value : values) take_one(message, value);
}

template <class... Values>
void append(std::vector<std::byte>& message, const Values&... values) {
  (append_one(message, values), ...);
}

template <class... Values>
void take(std::span<const std::byte>& message, Values&... values) {
  (take_one(message, values), ...);
}

}  // namespace tutti
