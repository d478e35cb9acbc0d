#pragma once

#include "base/per_thread.hpp"
#include "mpi/call/path.hpp"
#include "mpi/call/signature.hpp"
#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {

/// How handles are looked up. The fast path of a blocking collective uses only the caches, and makes no call. If that
/// is not enough, it starts over with the full lookup.
enum class Lookup : bool { cached, full };

/// One call of the program's, as the engine, the GPU code, the checker and the profiler all see it. Only this class
/// knows what MPI's arguments mean. It reads only those that the standard makes significant on this rank.
class DecodedCall {
 public:
  /// Some elements in the program's memory.
  struct Block {
    const void* base = nullptr;
    std::ptrdiff_t offset = 0;
    Count count = 0;
    const Datatype* type = nullptr;  ///< may be null if there are no elements

    const std::byte* start() const { return shifted(base, offset); }
    Buffer buffer() const { return type != nullptr ? type->buffer(start(), count) : Buffer{}; }
  };

  /// What the call sends, or what it receives.
  struct Side {
    static constexpr Signature::Side nowhere{};

    const Signature::Side* at = &nowhere;
    int blocks = 0;           ///< 0 if the side is not significant
    bool is_implied = false;  ///< its data lies in the other side's buffer, as with MPI_IN_PLACE
    const void* base = nullptr;
    const Datatype* type = nullptr;                        ///< null if each block has its own
    const std::vector<Neighbours::Edge>* edges = nullptr;  ///< of a neighbourhood collective with several blocks

    bool has_peer(int block) const { return edges == nullptr || (*edges)[block].rank != abi.proc_null; }
  };

  /// `storage` is apart so that the compiler can keep the rest in registers.
  [[gnu::always_inline]] DecodedCall(std::size_t its_symbol, const Words& arguments, Call& storage)
      : symbol(its_symbol),
        function(symbols[its_symbol].function),
        signature(signature_of(function)),
        words(arguments),
        comm(signature.comm >= 0 ? handle<CommHandle>(signature.comm) : abi.comm_world),
        data(storage) {}

  DecodedCall(const DecodedCall&) = delete;
  DecodedCall& operator=(const DecodedCall&) = delete;

  // The arguments by their position.
  int integer(int at) const { return static_cast<int>(words[at]); }
  Count count(int at) const { return symbols[symbol].is_large ? static_cast<Count>(words[at]) : integer(at); }
  Count count(int at, int index) const {
    return symbols[symbol].is_large ? pointer<Count>(at)[index] : pointer<int>(at)[index];
  }
  template <class T = void>
  T* pointer(int at) const {
    return reinterpret_cast<T*>(words[at]);
  }
  template <class H>
  H handle(int at) const {
    return handle_in<H>(words[at]);
  }
  template <class H>
  Handles<H> handles(int at) const {
    return Handles<H>(pointer(at));
  }

  Statuses status() const { return signature.status >= 0 ? Statuses(pointer(signature.status)) : no_status(); }
  Handles<RequestHandle> request() const { return handles<RequestHandle>(signature.request); }

  /// Whether the program has given a place for the request or the status that the call returns.
  bool has_valid_results() const { return signature.request >= 0 ? bool(request()) : status().are_valid(); }

  /// Sets `communicator`. False if the handle is invalid, which the MPI has then reported; `mistake` is its code.
  bool find_communicator();

  /// Decodes the buffer arguments, once. A collective needs `communicator` set. It never throws; an error sets
  /// `mistake`.
  void decode();

  /// As `decode`. With Lookup::cached a cache miss also sets `mistake`, and the caller retries with Lookup::full.
  template <Lookup lookup>
  void decode_collective();
  template <Lookup lookup>
  void decode_transfer();

  /// One block of a side that is not implied. `before` is the count of those before it, if they are consecutive.
  template <Lookup lookup = Lookup::full>
  Block block(const Side& side, int index, Count before = 0);

  /// Hands the call to the MPI's own function.
  Result call_native() const;

  /// Notes an error of a request's on `its_comm`, for which the handler is to be called last. Returns its MPI code.
  int defer_error(Result error, CommHandle its_comm);

  const std::size_t symbol;
  const Function function;
  const Signature& signature;
  Words words;
  Word site = 0;  ///< the return address in the program, if the call is observed

  bool must_poll = false;  ///< a blocking message or probe may not wait inside the MPI

  CommHandle comm;  ///< whose handler gets the errors
  Communicator* communicator = nullptr;
  int rank = 0;
  int size = 0;
  int remote_size = 0;

  Side send;
  Side receive;
  Call& data;                   ///< both sides, the root and the reduction, as the engine takes them
  std::size_t block_bytes = 0;  ///< of one rank's block, in collectives where all ranks know it

  Result mistake = Result::ok;      ///< an invalid argument, or a failure to decode
  const char* failure = nullptr;    ///< the text of that failure
  Refusal refusal = Refusal::none;  ///< why the engine cannot run this reduction
  /// Set once a blocking collective has taken its turn in a race: to `none` for Tutti, or to why it is the MPI's.
  std::optional<Refusal> turn;

  // The outcome.
  Path path;
  progress::Owned<> operation;  ///< if set, the program gets a request of Tutti's for it
  int deferred_error = success;

 private:
  template <Lookup lookup>
  const Datatype* find_type(TypeHandle type_handle);
  Buffer checked(const Block& block);
  template <Lookup lookup>
  Blocks decode_side(Side& side, const Signature::Side& at, int buffer_at, int blocks);
  template <Lookup lookup>
  void decode_reduction();
  void decode_neighbourhood();
  Buffer* list_for(const Side& side, int blocks);

  bool is_decoded_ = false;
  TypeReferences references_;
};

template <Lookup lookup>
[[gnu::always_inline]] inline const Datatype* DecodedCall::find_type(TypeHandle type_handle) {
  if (lookup == Lookup::full) return references_.hold(runtime->datatypes.find(type_handle), type_handle);
  const Datatype* type = runtime->datatypes.find_cached(type_handle);
  // A message within the node copies its layout before any other thread can know that it has started.
  if (type != nullptr && (!type->may_be_freed_in_use || signature.kind == Kind::message)) [[likely]]
    return type;
  mistake = Result::bad_type;
  return nullptr;
}

template <Lookup lookup>
[[gnu::always_inline]] inline DecodedCall::Block DecodedCall::block(const Side& side, int index, Count before) {
  const Signature::Side& at = *side.at;
  Block found{.base = side.base, .type = side.type};
  found.count = at.is_list()                   ? count(at.count, index)
                : at.shape == Shape::own_count ? count(at.count, rank)
                                               : count(at.count);
  if (at.shape == Shape::typed) {
    if (found.count > 0) found.type = find_type<lookup>(handles<TypeHandle>(at.type)[index]);
    found.offset =
        signature.kind == Kind::neighbourhood ? pointer<Aint>(at.displacements)[index] : count(at.displacements, index);
  } else if (found.type != nullptr && at.shape >= Shape::equal) {
    found.offset = found.type->extent * (at.shape == Shape::equal    ? index * found.count
                                         : at.shape == Shape::listed ? count(at.displacements, index)
                                                                     : before);
  }
  return found;
}

/// After a mistake the buffer is empty, so that callers need no checks of their own.
[[gnu::always_inline]] inline Buffer DecodedCall::checked(const Block& block) {
  const auto& [base, offset, elements, type] = block;
  // A null pointer is MPI_BOTTOM, which makes sense only with absolute addresses.
  if (type != nullptr && elements >= 0 && base != abi.in_place &&
      (base != nullptr || elements == 0 || type->bytes == 0 || type->true_lower_bound + offset != 0)) [[likely]]
    return type->buffer(block.start(), elements);
  // An MPI need not look at the type of an empty message.
  if (elements != 0 || (base == abi.in_place && signature.kind != Kind::message))
    mistake = elements < 0                      ? Result::bad_count
              : elements > 0 && type == nullptr ? Result::bad_type
                                                : Result::bad_buffer;
  return {};
}

/// Room that lasts until the next such call on the communicator, or by this thread.
[[gnu::always_inline]] inline Buffer* DecodedCall::list_for(const Side& side, int blocks) {
  Communicator::Lists& lists = communicator->is_shared ? per_thread<Communicator::Lists>() : communicator->lists;
  std::vector<Buffer>& list = &side == &send ? lists.send : lists.receive;
  list.resize(blocks);
  return list.data();
}

template <Lookup lookup>
[[gnu::always_inline]] inline Blocks DecodedCall::decode_side(Side& side, const Signature::Side& at, int buffer_at,
                                                              int blocks) {
  side.at = &at;
  side.base = pointer(buffer_at);
  if (at.is_list() || at.shape == Shape::own_count) {
    if (words[at.count] == 0 || (at.displacements >= 0 && words[at.displacements] == 0) ||
        (at.shape == Shape::typed && words[at.type] == 0)) [[unlikely]] {
      mistake = Result::bad_argument;
      return {};
    }
  }
  side.blocks = at.shape >= Shape::equal ? blocks : 1;
  // A reduction has looked up its one type already.
  if (side.type == nullptr && at.shape != Shape::typed && (signature.is_collective() || count(at.count) != 0))
    side.type = find_type<lookup>(handle<TypeHandle>(at.type));

  if (!at.is_list()) {
    Block first = block<lookup>(side, 0);
    return {checked(first), at.shape == Shape::equal && side.type != nullptr ? first.count * side.type->extent : 0};
  }
  Buffer* list = list_for(side, blocks);
  Count before = 0;
  for (int index = 0; index < blocks; ++index) {
    Block each = side.has_peer(index) ? block<lookup>(side, index, before) : Block{};
    list[index] = checked(each);
    before += each.count;
  }
  return {.list = list};
}

template <Lookup lookup>
[[gnu::always_inline]] inline void DecodedCall::decode_reduction() {
  auto op = handle<OpHandle>(signature.op);
  auto type_handle = handle<TypeHandle>(signature.send.type);
  const Datatype* type = send.type = receive.type = find_type<lookup>(type_handle);
  const std::size_t kind = classify(op);
  data.op = static_cast<std::uint8_t>(kind);
  if (kind > operator_count) [[unlikely]] {
    mistake = Result::bad_operator;
  } else if (type == nullptr) [[unlikely]] {
    return;  // a mistake unless the count is 0
  } else if (kind < operator_count) [[likely]] {
    data.reduction = {.kernel = type->kernels[kind],
                      .element_bytes = static_cast<std::uint32_t>(type->bytes),
                      .order = type->rounds_once ? Order::one_pass : Order::any};
    if (data.reduction.kernel == nullptr) refusal = Refusal::foreign_reduction;
  } else if (signature.mode != Mode::blocking || communicator->is_shared) {
    refusal = Refusal::user_operator;  // which the program may free before a nonblocking call ends
  } else if (!takes_elements(size, type->bytes)) {
    refusal = Refusal::large_element;
  } else if (type->bytes > 0) {
    communicator->user_operator.bind(op, type_handle, *type);
    data.reduction = {.user = &communicator->user_operator,
                      .element_bytes = static_cast<std::uint32_t>(type->bytes),
                      .order = Order::ranks};
  }
}

template <Lookup lookup>
[[gnu::always_inline]] inline void DecodedCall::decode_collective() {
  using enum Collective;
  const Collective plain = plain_form(signature.collective);
  if (plain == barrier) return;
  const int peers = remote_size != 0 && plain != reduce_scatter ? remote_size : size;
  const bool reduces = is_reduction(plain);
  if (reduces) decode_reduction<lookup>();

  bool sends = true;
  bool receives = true;
  bool is_root = true;
  if (has_root(plain)) {
    const int root = data.root = integer(signature.root);
    is_root = root == (remote_size != 0 ? abi.root : rank);
    const bool is_leaf = root >= 0 && root < peers;
    if (!is_leaf && (remote_size == 0 || (!is_root && root != abi.proc_null))) [[unlikely]] {
      mistake = Result::bad_root;
      return;
    }
    sends = plain == scatter ? is_root : is_leaf;
    receives = plain == bcast ? is_root || is_leaf : plain == scatter ? is_leaf : is_root;
  }

  const Signature::Side& from = signature.send;
  const Signature::Side& to = signature.receive;
  if (plain == bcast) {
    if (receives) data.send = data.receive = decode_side<lookup>(receive, to, to.buffer, 1);
    send = receive;
    send.is_implied = true;
  } else if (is_root && remote_size == 0 && pointer(plain == scatter ? to.buffer : from.buffer) == abi.in_place) {
    data.in_place = true;
    if (plain == scatter) {
      data.send = decode_side<lookup>(send, from, from.buffer, peers);
      data.receive = {data.send[rank]};
      receive = {.blocks = 1, .is_implied = true, .type = send.type};
    } else {
      data.receive = decode_side<lookup>(receive, to, to.buffer, peers);
      send = receive;
      data.send = plain == reduce_scatter                 ? decode_side<lookup>(send, from, to.buffer, peers)
                  : plain == gather || plain == allgather ? Blocks{data.receive[rank]}
                                                          : data.receive;
      send.is_implied = true;
    }
  } else {
    // The first rank of an Exscan gets no result, and need not have a buffer for one.
    if (plain == exscan && rank == 0) receives = pointer(to.buffer) != nullptr && pointer(to.buffer) != abi.in_place;
    if (sends) data.send = decode_side<lookup>(send, from, from.buffer, peers);
    if (receives) data.receive = decode_side<lookup>(receive, to, to.buffer, peers);
  }
  if (plain == exscan && rank == 0) data.receive = {};
  if (has_equal_blocks(signature.collective)) block_bytes = sends ? data.send.first.bytes : data.receive.first.bytes;
}

/// Messages, and one-sided and file calls.
template <Lookup lookup>
[[gnu::always_inline]] inline void DecodedCall::decode_transfer() {
  const Signature::Side& from = signature.send;
  const Signature::Side& to = signature.receive;
  if (to.buffer >= 0) data.receive = decode_side<lookup>(receive, to, to.buffer, 1);
  if (from.buffer >= 0) {
    data.send = decode_side<lookup>(send, from, from.buffer, 1);
  } else if (from.peer >= 0) {
    send = receive;
    data.send = data.receive;
    data.in_place = send.is_implied = true;
  }
}

}  // namespace tutti::mpi
