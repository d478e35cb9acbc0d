// <tutti/wait.h> for C++17.
#pragma once

#include <tutti/wait.h>

#include <algorithm>
#include <chrono>
#include <tutti/error.hpp>
#include <vector>

namespace tutti {

struct CompletedRequest {
  int index;
  MPI_Status status;  ///< its MPI_ERROR is always set
};

/// The requests that have completed. There are none if the time has passed, or if no request is active.
inline std::vector<CompletedRequest> wait_some(std::vector<MPI_Request>& requests,
                                               std::chrono::duration<double> limit) {
  // An MPI may refuse the null pointer of an empty vector.
  if (requests.empty()) return {};
  std::vector<int> indices(requests.size());
  std::vector<MPI_Status> statuses(requests.size());
  int count = 0;
  const int code = tutti_waitsome(static_cast<int>(requests.size()), requests.data(), std::max(limit.count(), 0.0),
                                  &count, indices.data(), statuses.data());
  if (code != MPI_ERR_IN_STATUS) MpiError::check(code, "tutti_waitsome");
  std::vector<CompletedRequest> completed;
  for (int place = 0; count != MPI_UNDEFINED && place < count; ++place) {
    if (code == MPI_SUCCESS) statuses[place].MPI_ERROR = MPI_SUCCESS;
    completed.push_back({indices[place], statuses[place]});
  }
  return completed;
}

struct WaitDescriptor {
  int descriptor;
  std::chrono::duration<double> timeout;
};

/// What an event loop waits for once `wait_some` with no time has found nothing.
inline WaitDescriptor wait_descriptor() {
  int descriptor = -1;
  double seconds = 0;
  MpiError::check(tutti_wait_descriptor(&descriptor, &seconds), "tutti_wait_descriptor");
  return {descriptor, std::chrono::duration<double>(seconds)};
}

}  // namespace tutti
