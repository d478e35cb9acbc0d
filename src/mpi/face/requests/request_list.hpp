#pragma once

#include <span>

#include "mpi/face/requests/requests.hpp"

namespace tutti::mpi {

/// The handles of a Wait or Test call. Each `test` is MPI's of that name: it returns the flag, and sets `code`. The
/// host is given the whole list, and takes Tutti's requests for inactive ones.
class RequestList {
 public:
  /// What becomes of a request that is done. MPI_Request_get_status and its kin keep it.
  enum class Ending : bool { retire, keep };

  RequestList(Requests& requests, std::span<MPI_Request> handles, Ending ending, Fault& fault);

  bool has_ours() const { return has_ours_; }
  bool has_collectives() const { return has_collectives_; }
  /// Whether the host has no part in any of them.
  bool is_all_collectives() const { return !has_hosts_ && !has_messages_; }

  bool test(MPI_Status* status);
  bool test_all(MPI_Status* statuses);
  bool test_any(int& index, MPI_Status* status);
  bool test_some(int& ended, int* indices, MPI_Status* statuses);

  int code = MPI_SUCCESS;

 private:
  /// Null unless it is Tutti's and started.
  Request* started(std::size_t index) const;
  int size() const { return static_cast<int>(handles_.size()); }
  bool has_host_failed(MPI_Status* statuses);
  int retire(std::size_t index, Request& request, MPI_Status* status);
  void retire_among(std::size_t index, Request& request, MPI_Status* statuses, int place, int filled);

  Requests& requests_;
  std::span<MPI_Request> handles_;
  bool keeps_;
  Fault& fault_;
  bool has_ours_ = false;
  bool has_hosts_ = false;
  bool has_messages_ = false;
  bool has_collectives_ = false;
  bool has_idle_ = false;  ///< null or inactive ones, whose status the host fills in
  std::size_t first_unfinished_ = 0;
};

}  // namespace tutti::mpi
