#pragma once

#include "mpi/face/runtime.hpp"
#include "coll/call.hpp"

namespace tutti::mpi {

/// Turns the arguments of an MPI collective into the engine's Call, and notes why that cannot be done. After a mistake
/// it returns empty buffers, so that a description needs no checks of its own.
class CallBuilder {
 public:
  CallBuilder(Runtime& state, Communicator& communicator) : runtime_(state), communicator_(communicator) {}

  Call call;
  /// The size of one rank's block, in collectives where all ranks know it.
  std::size_t block_bytes = 0;
  Refusal refusal = Refusal::none;
  /// The error class of an invalid argument.
  int mistake = MPI_SUCCESS;

  // What hosts look at when they check for aliased buffers.
  bool counts_are_shared = false;       ///< both sides have one array of counts
  bool unused_output_is_input = false;  ///< on the first rank of an Exscan

  // Of a reduction.
  MPI_Op op{};
  MPI_Datatype reduced_type{};

  int rank() const { return communicator_.rank; }
  int size() const { return communicator_.size; }

  /// Whether a host can be trusted with the reduction. Hosts saturate narrow sums, and lose a NaN or a sign under MIN
  /// and MAX.
  bool is_native() const {
    return call.reduction.kernel != nullptr && call.reduction.element_bytes >= 4 &&
           runtime_.predefined.classify(op) == static_cast<std::size_t>(Operator::sum);
  }

  /// Sets the root, and tells whether it is this rank.
  [[gnu::always_inline]] bool take_root(int root) {
    if (root < 0 || root >= size()) reject(MPI_ERR_ROOT);
    call.root = root;
    return root == rank();
  }

  /// Notes whether the call is in place.
  [[gnu::always_inline]] bool take_in_place(const void* buffer) { return call.in_place = buffer == MPI_IN_PLACE; }

  /// Null if the handle is not that of a committed type.
  [[gnu::always_inline]] const Datatype* type(MPI_Datatype handle) {
    return references_.hold(runtime_.datatypes.find(handle), handle);
  }

  /// `count` elements, `displacement` bytes after `base`.
  [[gnu::always_inline]] Buffer buffer(const void* base, MPI_Count count, const Datatype* of,
                                       std::ptrdiff_t displacement = 0) {
    // A null pointer is MPI_BOTTOM, which makes sense only with absolute addresses.
    if (of == nullptr || count < 0 || base == MPI_IN_PLACE ||
        (base == nullptr && count > 0 && of->bytes > 0 && of->true_lower_bound + displacement == 0)) [[unlikely]] {
      // Hosts need not look at the type of an empty message.
      if (count != 0 || base == MPI_IN_PLACE) {
        reject(count < 0 ? MPI_ERR_COUNT : count > 0 && of == nullptr ? MPI_ERR_TYPE : MPI_ERR_BUFFER);
      }
      return {};
    }
    return of->buffer(shifted(base, displacement), count);
  }

  /// A block of `count` elements for each rank, one after the other.
  [[gnu::always_inline]] Blocks blocks(const void* base, MPI_Count count, const Datatype* of) {
    return {buffer(base, count, of), of != nullptr ? count * of->extent : 0};
  }

  enum class Side : bool { send, receive };

  /// The blocks that `block(rank)` gives, if none of the caller's `arrays` is missing.
  template <class Block, class... Arrays>
  Blocks list(Side side, Block block, const Arrays&... arrays) {
    auto& storage = side == Side::send ? communicator_.send_blocks : communicator_.receive_blocks;
    if ((... || !arrays)) {
      reject(MPI_ERR_ARG);
      return {};
    }
    storage.resize(size());
    for (int peer = 0; peer < size(); ++peer) storage[peer] = block(peer);
    return {.list = storage.data()};
  }

  template <class Count, class Displacement>
  Blocks v_blocks(Side side, const void* base, const Count* counts, const Displacement* displacements,
                  MPI_Datatype handle) {
    const Datatype* of = type(handle);
    const std::ptrdiff_t extent = of != nullptr ? of->extent : 0;
    const auto block = [&](int peer) { return buffer(base, counts[peer], of, displacements[peer] * extent); };
    return list(side, block, counts, displacements);
  }

  template <class Count, class Displacement, class Types>
  Blocks w_blocks(Side side, const void* base, const Count* counts, const Displacement* displacements, Types handles) {
    const auto block = [&](int peer) {
      return buffer(base, counts[peer], counts[peer] > 0 ? type(handles[peer]) : nullptr, displacements[peer]);
    };
    return list(side, block, counts, displacements, handles);
  }

  /// Sets the reduction, and returns the type.
  [[gnu::always_inline]] const Datatype* take_reduction(MPI_Op chosen, MPI_Datatype handle) {
    op = chosen;
    reduced_type = handle;
    const Datatype* of = type(handle);
    const std::size_t kind = runtime_.predefined.classify(op);
    call.op = static_cast<std::uint8_t>(kind);
    if (kind > operator_count || op == MPI_Op{}) [[unlikely]] {
      reject(MPI_ERR_OP);
    } else if (of == nullptr) [[unlikely]] {
      return nullptr;  // a mistake unless the count is 0
    } else if (kind < operator_count) [[likely]] {
      call.reduction = {.kernel = of->kernels[kind],
                        .element_bytes = static_cast<std::uint32_t>(of->bytes),
                        .order = of->rounds_once ? Order::one_pass : Order::any};
      if (call.reduction.kernel == nullptr) refuse(Refusal::foreign_reduction);
    } else if (!takes_elements(size(), of->bytes)) {
      refuse(Refusal::large_element);
    } else if (of->bytes > 0) {
      communicator_.user_operator.bind(op, handle, *of);
      call.reduction = {.user = &communicator_.user_operator,
                        .element_bytes = static_cast<std::uint32_t>(of->bytes),
                        .order = Order::ranks};
    }
    return of;
  }

 private:
  void refuse(Refusal reason) { refusal = reason; }
  void reject(int error_class) { mistake = error_class; }

  Runtime& runtime_;
  Communicator& communicator_;
  TypeReferences references_;
};

}  // namespace tutti::mpi
