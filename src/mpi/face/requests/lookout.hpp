#pragma once

#include <vector>

#include "mpi/face/requests/messages.hpp"

namespace tutti::mpi {

/// Spans a Wait or Test call whose list may hold small receives, and looks at those that it ends.
class Lookout {
 public:
  /// `statuses` has room for `status_count`, unless it is the constant that ignores them.
  [[gnu::always_inline]] Lookout(int count, const MPI_Request* handles, MPI_Status* wanted, int status_count)
      : statuses(wanted), handles_(handles), status_count_(status_count) {
    if (count > few) [[unlikely]]
      make_room(count);
    for (int i = 0; i < count; ++i) before_[i] = handles[i];
    if (statuses == MPI_STATUSES_IGNORE) statuses = own_statuses_;
  }
  Lookout(const Lookout&) = delete;
  Lookout& operator=(const Lookout&) = delete;

  /// Looks at a request that may have ended, with its status at `place`. `code` is the result of a call that ends one.
  [[gnu::always_inline]] void look(int index, int place, int& code) {
    if (const Fault fault = look(index, place); fault.code != MPI_SUCCESS) [[unlikely]] {
      code = fault.code;
      report(fault);
    }
  }

  /// The same in a call that ends several, and has filled in that many statuses.
  [[gnu::always_inline]] void look_among(int index, int place, int filled, int& code) {
    if (const Fault fault = look(index, place); fault.code != MPI_SUCCESS) [[unlikely]] {
      for (int i = 0; i < filled && code == MPI_SUCCESS; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
      statuses[place].MPI_ERROR = fault.code;
      if (std::exchange(code, MPI_ERR_IN_STATUS) == MPI_SUCCESS) first_fault_ = fault;
    }
  }

  /// Ends a call that ends several.
  int finish(int code) const {
    if (first_fault_.code != MPI_SUCCESS) report(first_fault_);
    return code;
  }

  MPI_Status* statuses;  ///< for the call

 private:
  static constexpr int few = 32;

  struct Many {
    std::vector<MPI_Request> handles;
    std::vector<MPI_Status> statuses;
  };

  [[gnu::always_inline]] Fault look(int index, int place) {
    if (handles_[index] == before_[index]) return {};
    const SmallReceive receive = runtime->requests.small_receives.take(before_[index]);
    return receive.data != nullptr ? check_small_receive(receive, statuses[place]) : Fault{};
  }

  [[gnu::noinline]] void make_room(int count) {
    many_ = std::make_unique<Many>(Many{std::vector<MPI_Request>(count), std::vector<MPI_Status>(status_count_)});
    before_ = many_->handles.data();
    own_statuses_ = many_->statuses.data();
  }

  const MPI_Request* handles_;
  int status_count_;
  MPI_Request few_handles_[few];
  MPI_Status few_statuses_[few];
  MPI_Request* before_ = few_handles_;
  MPI_Status* own_statuses_ = few_statuses_;
  std::unique_ptr<Many> many_;
  Fault first_fault_;
};

}  // namespace tutti::mpi
