#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "model/tuning.hpp"

namespace tutti {

inline constexpr int any_rank = -1;

/// A message on its way. Destroying one that is not done withdraws it, as far as that can be done.
class Transfer {
 public:
  explicit Transfer(int other) : peer(other) {}
  virtual ~Transfer() = default;

  /// Makes progress, and never waits. Throws Error if it has failed.
  virtual bool is_done() = 0;

  int peer;          ///< once it is done, never `any_rank`
  bool fits = true;  ///< false if a message is known to have been shorter than its receive
};

/// Carries messages between the ranks of a group. Those with one sender, receiver and tag match in order.
class Wire {
 public:
  struct Parcel {
    bool is_sent;
    int peer;
    int tag;
    std::span<std::byte> data;
    /// If not negative, nobody needs to hear that it is done before the earlier ones with this number are.
    int strand = -1;
  };

  virtual ~Wire() = default;

  virtual std::string_view name() const = 0;
  /// Changes what a tuning says of the network, if that does not hold for this one.
  virtual void describe_to(Tuning& /*tuning*/) const {}
  virtual std::shared_ptr<Transfer> start(const Parcel& parcel) = 0;
};

}  // namespace tutti
