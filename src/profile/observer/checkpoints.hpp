#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "profile/job_files.hpp"

namespace tutti::mpi {

/// A thread that writes this rank's profile so far at growing intervals, since a job may end by any signal.
class Checkpoints {
 public:
  Checkpoints(profile::PartialProfile partial, int rank, int size, std::function<profile::Profile()> take);

  void stop();
  /// For when the whole profile has been written.
  void discard() const { partial_.remove(rank_, size_); }

 private:
  void run();

  profile::PartialProfile partial_;
  int rank_;
  int size_;
  std::function<profile::Profile()> take_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace tutti::mpi
