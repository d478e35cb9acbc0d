#pragma once

#include <optional>
#include <vector>

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// The requests of one call of the Wait, Test or Request_get_status family, of which some may be Tutti's. The MPI is
/// given its own in a copy of the list, where Tutti's are null. That happens outside the progress lock, since the MPI's
/// I/O layer calls back into Tutti from there.
class RequestList {
 public:
  RequestList(DecodedCall& call, Handles<RequestHandle> handles, int count);

  /// Looks once, and tells whether the call has ended. It then has written all results but a flag.
  bool test();

  int code = success;

  /// After a first `test`.
  bool may_sleep() const {
    return !has_polled_ && (call_.function == Function::Waitall ? pending_natives_.empty() : !has_native_);
  }
  bool has_unpolled() const { return has_unpolled_; }

  /// Whether requests that are done stay as they are.
  bool keeps_requests() const { return keeps_; }

  /// Whether an error has ended MPI_Testall while requests are pending.
  bool is_cut_short() const { return is_cut_short_; }

 private:
  /// Null unless it is Tutti's and started.
  Request* started(int index) const;

  template <class NativeCall>
  int call_with_masked_list(NativeCall native_call);

  int retire(int index, Request& request, Statuses status);
  void note_code(int place, int filled, int own_code);

  bool test_one();
  bool are_ours_done();
  bool test_all();
  void test_natives_one_by_one();
  bool wait_all();
  bool test_any(int& index);
  bool test_some(int& ended, int* indices);

  DecodedCall& call_;
  Handles<RequestHandle> handles_;
  int count_;
  Statuses statuses_;
  bool keeps_;

  bool has_ours_ = false;
  bool has_native_ = false;
  bool has_polled_ = false;
  bool has_unpolled_ = false;
  bool has_idle_ = false;  ///< null or inactive ones
  bool is_cut_short_ = false;
  int first_unfinished_ = 0;

  std::optional<HandleArray<RequestHandle>> masked_;
  std::vector<int> pending_natives_;  ///< of MPI_Waitall
  std::size_t next_native_ = 0;
  std::vector<std::pair<int, int>> native_errors_;  ///< by index
};

}  // namespace tutti::mpi
