#pragma once

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "mpi/face/observed/signatures.hpp"
#include "mpi/face/wrappers.hpp"

// Large-count calls on a host that has none. Tutti serves them as usual, and gives the host what fits in an int.

namespace tutti::mpi {

/// What it takes to know which arguments of a call matter, and how long its arrays are.
struct Shape {
  enum class Kind : std::uint8_t { message, neighbourhood, everywhere, reduce_scatter, gather, scatter };

  Kind kind = Kind::message;
  int after_comm = 0;  ///< how many arguments follow the communicator; the last is then a request
};

/// Turns each argument of a large-count call into that of the plain one. It must see them in order, since counts
/// belong to the buffer before them. Those that the standard calls insignificant may hold anything, and are not read.
class Narrower {
 public:
  /// Returns the host's error code. `root` matters only for the kinds that have one.
  int prepare(Shape::Kind kind, MPI_Comm comm, int root);

  bool all_fit() const { return all_fit_; }

  template <class Plain, class Argument>
  Plain to(Argument argument) {
    if constexpr (std::is_same_v<Plain, Argument>) {
      if constexpr (std::is_same_v<Argument, const void*>) turn_to(send_, argument);
      if constexpr (std::is_same_v<Argument, void*>) turn_to(receive_, is_scatter_ ? argument : nullptr);
      return argument;
    } else if constexpr (std::is_same_v<Plain, int>) {
      return side_.is_significant ? to_int(argument) : 0;
    } else {
      if (argument == nullptr || !side_.is_significant) return nullptr;
      std::vector<int>& narrow = arrays_.emplace_back(side_.length + 1);
      std::transform(argument, argument + side_.length, narrow.begin(), [&](MPI_Count entry) { return to_int(entry); });
      return narrow.data();
    }
  }

  /// Keeps the arrays until the host has given out that handle again.
  void keep_for(MPI_Request request);

 private:
  struct Side {
    bool is_significant = true;
    int length = 0;
  };

  void turn_to(Side side, const void* buffer) { side_ = {side.is_significant && buffer != MPI_IN_PLACE, side.length}; }

  int to_int(MPI_Count count) {
    all_fit_ &= std::in_range<int>(count);
    return static_cast<int>(count);
  }

  Side send_;
  Side receive_;
  Side side_;
  bool is_scatter_ = false;  ///< which alone may receive in place
  bool all_fit_ = true;
  std::vector<std::vector<int>> arrays_;
};

template <Function function, const auto& description, Shape shape, class PlainPrototype, class LargePrototype>
struct WidenedWrapper;

template <Function function, const auto& description, Shape shape, class... Plain, class... Parameters>
struct WidenedWrapper<function, description, shape, int(Plain...), int(Parameters...)> {
  template <Form form>
  static int c(Parameters... arguments) {
    if (const int code = description(arguments...); code != declined) return end_call(function, code);

    using enum Shape::Kind;
    const std::tuple all(arguments...);
    constexpr std::size_t last = sizeof...(Parameters) - 1;
    MPI_Comm comm = MPI_COMM_WORLD;
    int root = 0;
    if constexpr (constexpr auto comm_at = signature_of(function).comm_at; comm_at >= 0) comm = std::get<comm_at>(all);
    if constexpr (shape.kind == gather || shape.kind == scatter) root = std::get<last - shape.after_comm - 1>(all);
    Narrower narrow;
    if (const int code = narrow.prepare(shape.kind, comm, root); code != MPI_SUCCESS) return code;
    const std::tuple<Plain...> narrowed{narrow.to<Plain>(arguments)...};
    if (!narrow.all_fit()) {
      raise_error(comm, MPI_ERR_COUNT, function);
      return MPI_ERR_COUNT;
    }
    const int code = std::apply(call_next<function, form, int, Plain...>, narrowed);
    if constexpr (shape.after_comm > 0) {
      if (code == MPI_SUCCESS) narrow.keep_for(*std::get<last>(all));
    }
    return code;
  }
};

}  // namespace tutti::mpi
