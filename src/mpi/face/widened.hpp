#pragma once

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "mpi/collective_prototypes.hpp"
#include "mpi/face/wrappers.hpp"

// Large-count collectives on a host that has none. Tutti serves them as usual, and gives the host what fits in an int.

#if MPI_VERSION < 4
TUTTI_COLLECTIVES(_c, MPI_Count, MPI_Aint)
#endif

namespace tutti::mpi {

/// Turns each argument of a large-count call into that of the plain one. It must see them in order, since counts
/// belong to the buffer before them. Those that the standard calls insignificant may hold anything, and are not read.
class Narrower {
 public:
  /// Arrays have `length` entries, or are null.
  Narrower(int length, bool sends, bool receives) : length_(length), sends_(sends), receives_(receives) {}

  bool all_fit() const { return all_fit_; }

  template <class Argument>
  auto operator()(Argument argument) {
    if constexpr (std::is_same_v<Argument, MPI_Count>) {
      return is_significant_ ? to_int(argument) : 0;
    } else if constexpr (std::is_same_v<Argument, const MPI_Count*> || std::is_same_v<Argument, const MPI_Aint*>) {
      if (argument == nullptr || !is_significant_) return static_cast<int*>(nullptr);
      std::vector<int>& narrow = arrays_.emplace_back(length_);
      std::transform(argument, argument + length_, narrow.begin(), [&](MPI_Count entry) { return to_int(entry); });
      return narrow.data();
    } else {
      if constexpr (std::is_same_v<Argument, const void*>) is_significant_ = sends_ && argument != MPI_IN_PLACE;
      if constexpr (std::is_same_v<Argument, void*>) is_significant_ = receives_ && argument != MPI_IN_PLACE;
      return argument;
    }
  }

 private:
  int to_int(MPI_Count count) {
    all_fit_ &= std::in_range<int>(count);
    return static_cast<int>(count);
  }

  int length_;
  bool sends_;
  bool receives_;
  bool is_significant_ = true;
  bool all_fit_ = true;
  std::vector<std::vector<int>> arrays_;
};

template <Function function, const auto& description, class Prototype>
struct WidenedWrapper;

template <Function function, const auto& description, class... Parameters>
struct WidenedWrapper<function, description, int(Parameters...)> {
  template <Form form>
  static int c(Parameters... arguments) {
    if (const int code = description(arguments...); code != declined) return code;

    const std::tuple all(arguments...);
    const MPI_Comm comm = std::get<sizeof...(Parameters) - 1>(all);
    int is_inter = 0;
    int length = 0;
    if (const int code = host.Comm_test_inter(comm, &is_inter); code != MPI_SUCCESS) return code;
    (is_inter != 0 && function != Function::Reduce_scatter ? host.Comm_remote_size : host.Comm_size)(comm, &length);
    bool sends = true;
    bool receives = true;
    constexpr bool gathers = function == Function::Gather || function == Function::Gatherv;
    if constexpr (gathers || function == Function::Scatter || function == Function::Scatterv) {
      const int root = std::get<sizeof...(Parameters) - 2>(all);
      int rank = MPI_ROOT;
      if (is_inter == 0) host.Comm_rank(comm, &rank);
      (gathers ? receives : sends) = root == rank;
      (gathers ? sends : receives) = root != MPI_ROOT && root != MPI_PROC_NULL;
    }
    Narrower narrow(length, sends, receives);
    const std::tuple narrowed{narrow(arguments)...};
    if (narrow.all_fit())
      return std::apply([](auto... plain) { return call_next<function, form, int>(plain...); }, narrowed);
    host.Comm_call_errhandler(comm, MPI_ERR_COUNT);
    return MPI_ERR_COUNT;
  }
};

}  // namespace tutti::mpi
