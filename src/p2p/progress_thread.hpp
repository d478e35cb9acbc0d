#pragma once

#include <thread>

#include "p2p/send_descriptor.hpp"

namespace tutti {

/// A thread that sleeps for as long as receivers can copy from this rank's buffers by CMA or GPU IPC. A receiver whose
/// copy is refused wakes the thread, which stages the pending messages, since the rank itself may be blocked elsewhere.
class ProgressThread {
 public:
  ProgressThread() = default;
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread() { stop(); }

  /// Ends the thread for good.
  void stop();

  /// Starts the thread if need be, and gives it the staging buffer of the next message in `slot`. False if there is no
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
