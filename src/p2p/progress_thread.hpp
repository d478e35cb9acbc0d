#pragma once

#include <thread>

#include "p2p/send_descriptor.hpp"

namespace tutti {

/// A thread that sleeps for as long as the kernel or a GPU copies between processes. A receiver that is refused wakes
/// it, and it stages what this rank has left in its buffers, since the rank itself may be blocked where it cannot.
class Rescuer {
 public:
  Rescuer() = default;
  Rescuer(const Rescuer&) = delete;
  Rescuer& operator=(const Rescuer&) = delete;
  ~Rescuer() { dismiss(); }

  /// Ends the thread for good.
  void dismiss();

  /// Starts it if need be, and tells it where the stage of the slot's next consignment is. False if there is no thread.
  bool stand_by(Depot& depot, std::size_t slot, std::byte* stage, DeviceEnd* device = nullptr);

 private:
  void run(Depot& depot);
  void rescue(Consignment& consignment, std::size_t slot, int index) const;

  Depot* depot_ = nullptr;
  std::array<std::byte*, Depot::slot_count> stages_{};
  std::array<DeviceEnd*, Depot::slot_count> devices_{};
  Notice<bool> is_dismissed_;
  std::thread thread_;
};

}  // namespace tutti
