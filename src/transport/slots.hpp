#pragma once

#include <deque>
#include <vector>

#include "base/assert.hpp"

namespace tutti {

/// A pool of values with stable addresses, indexed by small numbers that are reused.
template <class Value>
class Slots {
 public:
  int add(Value value) {
    if (vacant_.empty()) {
      values_.push_back(std::move(value));
      return narrow<int>(values_.size()) - 1;
    }
    const int number = vacant_.back();
    vacant_.pop_back();
    values_[number] = std::move(value);
    return number;
  }

  Value& operator[](int number) { return values_[number]; }

  Value take(int number) {
    vacant_.push_back(number);
    return std::move(values_[number]);
  }

 private:
  std::deque<Value> values_;
  std::vector<int> vacant_;
};

}  // namespace tutti
