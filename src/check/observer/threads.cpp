#include "check/observer/threads.hpp"

#include <sys/stat.h>

namespace tutti::mpi {

int count_threads() {
  // A folder has a link for each one in it, and two more.
  struct stat folder {};
  return stat("/proc/self/task", &folder) == 0 ? static_cast<int>(folder.st_nlink) - 2 : 0;
}

ThreadRules::ThreadRules() {
  int granted = 0;
  native.Query_thread(&granted);
  level_ = static_cast<Level>((granted >= abi.thread_funneled) + (granted >= abi.thread_serialized) +
                              (granted >= abi.thread_multiple));
  own_thread_state.is_main_thread = true;
}

void ThreadRules::admit(check::Checker& checker, const ThreadState& thread) {
  if (level_ != Level::serialized) {
    checker.stop_job_alone(
        std::string("a thread other than the one that initialized MPI has called it, but the thread level is ") +
            (level_ == Level::single ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED") + "; ask MPI_Init_thread for more",
        {{.call = {.site = thread.site}}});
  }
  if (const check::Site other = current_.exchange(thread.site); other.is_current) {
    checker.stop_job_alone("two threads are in MPI at once, but the thread level is MPI_THREAD_SERIALIZED",
                           {{.call = {.site = other}, .remark = "on one thread"},
                            {.call = {.site = thread.site}, .remark = "on another"}});
  }
}

ThreadRules::Occupation::Occupation(check::Checker& checker, CheckedComm& checked, const ThreadState& thread) {
  const void* occupant = nullptr;
  if (checked.occupant.compare_exchange_strong(occupant, &thread)) {
    checked.occupants_call = thread.site;
    checked_ = &checked;
  } else if (occupant != &thread) {
    // The other thread has time to say which call it is in.
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::uint64_t comm = checked.position.last.comm;
    checker.stop_job_alone("two threads are in collectives on one communicator at once",
                           {{.call = {.comm = comm, .site = checked.occupants_call}, .remark = "on one thread"},
                            {.call = {.comm = comm, .site = thread.site}, .remark = "on another"}});
  }
}

}  // namespace tutti::mpi
