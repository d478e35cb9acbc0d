#include "mpi/face/observed/operands.hpp"

namespace tutti::mpi {
namespace {

// In all reductions.
constexpr int count_at = 2;
constexpr int type_at = 3;
constexpr int op_at = 4;

}  // namespace

MPI_Request Operands::swap_request(int at, MPI_Request token) const {
#ifdef OPEN_MPI
  if (by_reference_) return host.Request_f2c(std::exchange(*get<MPI_Fint*>(at), host.Request_c2f(token)));
#endif
  return std::exchange(*get<MPI_Request*>(at), token);
}

[[gnu::always_inline]] inline check::Amount Reading::amount(MPI_Count count, MPI_Datatype type) {
  // Hosts need not look at the type of an empty message.
  if (count == 0) return {{}, 0};
  const Datatype* of = count > 0 ? references.hold(state_.datatypes.find(type), type) : nullptr;
  is_valid_ &= of != nullptr;
  return of != nullptr ? check::Amount(of->signature, count * of->bytes) : check::Amount();
}

[[gnu::always_inline]] inline check::Amount Reading::amount_at(int at) {
  return amount(operands_.count(at), operands_.type(at + 1));
}

[[gnu::always_inline]] inline void Reading::read_operator() {
  const MPI_Op op = operands_.op(op_at);
  const std::size_t kind = state_.predefined.classify(op);
  record_.op = kind;
  if (kind > operator_count || op == MPI_Op{}) {
    is_valid_ = false;
  } else if (kind == operator_count) {
    int commutes = 0;
    host.Op_commutative(op, &commutes);
    record_.op = commutes != 0 ? check::commuting_operator : check::ordered_operator;
  } else if (const Datatype* of = state_.datatypes.known(operands_.type(type_at));
             of != nullptr && record_.sent.bytes > 0) {
    // The ranks' types have the same signature unless the block is empty, but only a predefined one has kernels.
    suits_engine = of->kernels[kind] != nullptr;
  }
}

bool Reading::read(const Rule& rule, std::vector<check::Exchange>& exchanges) {
  using enum Collective;
  if (has_root(rule.collective)) {
    record_.root = operands_.integer(rule.comm_at - 1);
    if (record_.root < 0 || record_.root >= size_) return false;
  }
  const bool is_root = record_.root == rank_;
  switch (rule.collective) {
    case barrier:
      break;
    case bcast:
      record_.sent = amount_at(1);
      break;
    case gather:
    case allgather:
    case alltoall: {
      const bool receives = is_root || rule.collective != gather;
      if (receives) record_.expected = amount_at(4);
      if (!receives || !operands_.is_in_place(0)) record_.sent = amount_at(1);
      break;
    }
    case scatter:
      if (is_root) record_.sent = amount_at(1);
      if (!is_root || !operands_.is_in_place(3)) record_.expected = amount_at(4);
      break;
    case reduce:
    case allreduce:
    case reduce_scatter_block:
    case scan:
    case exscan:
      record_.sent = amount_at(count_at);
      break;
    default:
      read_exchanges(rule.collective, exchanges);
  }
  if (is_reduction(rule.collective)) read_operator();
  return is_valid_;
}

void Reading::read_exchanges(Collective collective, std::vector<check::Exchange>& exchanges) {
  using check::Exchange;
  exchanges.resize(size_);
  const auto read_list = [&](check::Amount Exchange::*side, int counts_at, int types_at) {
    const bool has_types = collective == Collective::alltoallw;
    is_valid_ &= operands_.get<Word>(counts_at) != 0 && (!has_types || operands_.get<Word>(types_at) != 0);
    for (int peer = 0; peer < size_ && is_valid_; ++peer) {
      const MPI_Count count = operands_.count(counts_at, peer);
      if (count != 0)
        exchanges[peer].*side = amount(count, has_types ? operands_.type(types_at, peer) : operands_.type(types_at));
    }
  };
  const auto for_all = [&](check::Amount Exchange::*side, check::Amount each) {
    for (Exchange& exchange : exchanges) exchange.*side = each;
  };
  const int root = record_.root;
  Exchange& own = exchanges[rank_];
  switch (collective) {
    case Collective::gatherv:
      if (root == rank_) read_list(&Exchange::from, 4, 6);
      exchanges[root].to = root == rank_ && operands_.is_in_place(0) ? own.from : amount_at(1);
      break;
    case Collective::scatterv:
      if (root == rank_) read_list(&Exchange::to, 1, 3);
      exchanges[root].from = root == rank_ && operands_.is_in_place(4) ? own.to : amount_at(5);
      break;
    case Collective::allgatherv:
      read_list(&Exchange::from, 4, 6);
      for_all(&Exchange::to, operands_.is_in_place(0) ? own.from : amount_at(1));
      break;
    case Collective::reduce_scatter:
      read_list(&Exchange::to, count_at, type_at);
      for_all(&Exchange::from, own.to);
      break;
    default:
      read_list(&Exchange::from, 5, 7);
      operands_.is_in_place(0) ? read_list(&Exchange::to, 5, 7) : read_list(&Exchange::to, 1, 3);
  }
}

}  // namespace tutti::mpi
