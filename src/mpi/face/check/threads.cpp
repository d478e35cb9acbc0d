#include "mpi/face/check/threads.hpp"

#include <sys/stat.h>

namespace tutti::mpi {

int count_threads() {
  // A folder has a link for each one in it, and two more.
  struct stat folder {};
  return stat("/proc/self/task", &folder) == 0 ? static_cast<int>(folder.st_nlink) - 2 : 0;
}

ThreadRules::ThreadRules() {
  int granted = 0;
  host.Query_thread(&granted);
  level_ = static_cast<Level>((granted >= MPI_THREAD_FUNNELED) + (granted >= MPI_THREAD_SERIALIZED) +
                              (granted >= MPI_THREAD_MULTIPLE));
  own_visit.is_main_thread = true;
}

void ThreadRules::admit(check::Checker& state, const Visit& visit) {
  if (level_ != Level::serialized) {
    state.stop_job_alone(
        std::string("a thread other than the one that initialized MPI has called it, but the thread level is ") +
            (level_ == Level::single ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED") + "; ask MPI_Init_thread for more",
        {{.call = {.site = visit.site}}});
  }
  if (const check::Site other = current_.exchange(visit.site); other.is_current) {
    state.stop_job_alone(
        "two threads are in MPI at once, but the thread level is MPI_THREAD_SERIALIZED",
        {{.call = {.site = other}, .remark = "on one thread"}, {.call = {.site = visit.site}, .remark = "on another"}});
  }
}

ThreadRules::Occupation::Occupation(check::Checker& state, Ledger& ledger, const Visit& visit) {
  const void* occupant = nullptr;
  if (ledger.occupant.compare_exchange_strong(occupant, &visit)) {
    ledger.occupants_call = visit.site;
    ledger_ = &ledger;
  } else if (occupant != &visit) {
    // The other thread has time to say which call it is in.
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::uint64_t comm = ledger.position.last.comm;
    state.stop_job_alone("two threads are in collectives on one communicator at once",
                         {{.call = {.comm = comm, .site = ledger.occupants_call}, .remark = "on one thread"},
                          {.call = {.comm = comm, .site = visit.site}, .remark = "on another"}});
  }
}

}  // namespace tutti::mpi
