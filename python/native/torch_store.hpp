#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

#include "group/store.hpp"

namespace tutti::python {

/// Adapts c10d::Store to Store.
class TorchStore final : public Store {
 public:
  explicit TorchStore(c10::intrusive_ptr<c10d::Store> store) : store_(std::move(store)) {}

  void set(const std::string& key, const std::string& value) override { store_->set(key, value); }
  bool has(const std::vector<std::string>& keys) override { return store_->check(keys); }

  std::vector<std::string> read(const std::vector<std::string>& keys) override {
    std::vector<std::string> values;
    for (const std::vector<std::uint8_t>& value : store_->multiGet(keys))
      values.emplace_back(value.begin(), value.end());
    return values;
  }

 private:
  c10::intrusive_ptr<c10d::Store> store_;
};

}  // namespace tutti::python
