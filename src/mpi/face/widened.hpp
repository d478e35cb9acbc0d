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

/// Turns each argument of a large-count call into that of the plain one.
class Narrower {
 public:
  /// Arrays have `length` entries, or are null.
  explicit Narrower(int length) : length_(length) {}

  bool all_fit() const { return all_fit_; }

  template <class Argument>
  auto operator()(Argument argument) {
    if constexpr (std::is_same_v<Argument, MPI_Count>) {
      all_fit_ &= std::in_range<int>(argument);
      return static_cast<int>(argument);
    } else if constexpr (std::is_same_v<Argument, const MPI_Count*> || std::is_same_v<Argument, const MPI_Aint*>) {
      if (argument == nullptr) return static_cast<int*>(nullptr);
      std::vector<int>& narrow = arrays_.emplace_back(length_);
      std::transform(argument, argument + length_, narrow.begin(), [&](MPI_Count entry) { return (*this)(entry); });
      return narrow.data();
    } else {
      return argument;
    }
  }

 private:
  int length_;
  bool all_fit_ = true;
  std::vector<std::vector<int>> arrays_;
};

template <Function function, const auto& description, class Prototype>
struct WidenedWrapper;

template <Function function, const auto& description, class... Parameters>
struct WidenedWrapper<function, description, int(Parameters...)> {
  template <Form form>
  [[gnu::flatten]] static int c(Parameters... arguments) {
    if (const int code = description(arguments...); code != declined) return code;

    const MPI_Comm comm = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...));
    int is_inter = 0;
    int length = 0;
    if (const int code = host.Comm_test_inter(comm, &is_inter); code != MPI_SUCCESS) return code;
    (is_inter != 0 && function != Function::Reduce_scatter ? host.Comm_remote_size : host.Comm_size)(comm, &length);
    Narrower narrow(length);
    const std::tuple narrowed{narrow(arguments)...};
    if (narrow.all_fit())
      return std::apply([](auto... plain) { return call_next<function, form, int>(plain...); }, narrowed);
    host.Comm_call_errhandler(comm, MPI_ERR_COUNT);
    return MPI_ERR_COUNT;
  }
};

}  // namespace tutti::mpi
