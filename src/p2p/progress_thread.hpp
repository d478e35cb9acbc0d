#pragma once

#include <thread>

#include "p2p/send_descriptor.hpp"

namespace tutti {

/// A thread that sleeps for as long as the kernel or a GPU copies between processes. A receiver that is refused wakes
/// it, and it stages what this rank has left in its buffers, since the rank itself may be blocked where it cannot.
class ProgressThread {
 public:
  ProgressThread() = default;
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread() { stop(); }

  /// Ends the thread for good.
  void stop();

  /// Starts it if need be, and tells it where the stage of the slot's next send descriptor is. False if there is no
  /// thread.
  bool prepare(DescriptorTable& descriptor_table, std::size_t slot, std::byte* stage, DeviceMemory* device = nullptr);

 private:
  void run(DescriptorTable& descriptor_table);
  void stage_chunk(SendDescriptor& send_descriptor, std::size_t slot, int index) const;

  DescriptorTable* descriptor_table_ = nullptr;
  std::array<std::byte*, DescriptorTable::slot_count> staging_buffers_{};
  std::array<DeviceMemory*, DescriptorTable::slot_count> devices_{};
  SharedValue<bool> is_stopped_;
  std::thread thread_;
};

}  // namespace tutti
