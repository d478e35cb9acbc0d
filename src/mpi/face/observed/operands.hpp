#pragma once

#include <vector>

#include "check/record.hpp"
#include "mpi/face/fortran.hpp"
#include "mpi/face/observed/catalogue.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {

constexpr bool is_fortran(Form form) { return form >= Form::fortran_0; }

/// As in `bind`. The MPICH family's other Fortran calls only lend their site to the C call that they make.
constexpr bool is_readable(const Target& target) {
  return !is_fortran(target.form) || (is_open_mpi && target.form != Form::fortran_descriptors) ||
         (!is_standard_abi && target.form == Form::fortran_2008 &&
          !rules[static_cast<std::size_t>(target.function)].has_buffers);
}

/// The error code with which `call(words)` ends. A Fortran call may have been given no place for that.
template <class Call>
[[gnu::always_inline]] inline int code_of(const Target& target, const Words& words, Call call) {
  if (!is_fortran(target.form)) return call(words);
  MPI_Fint own = MPI_SUCCESS;
  Words passed = words;
  Word& error = passed[rules[static_cast<std::size_t>(target.function)].arguments];
  if (error == 0) error = reinterpret_cast<Word>(&own);
  call(passed);
  return *reinterpret_cast<MPI_Fint*>(error);
}

/// Ends a call that has not reached its target.
inline int return_code(const Target& target, const Words& words, int code) {
  const Word error = is_fortran(target.form) ? words[rules[static_cast<std::size_t>(target.function)].arguments] : 0;
  if (error != 0) *reinterpret_cast<MPI_Fint*>(error) = code;
  return code;
}

/// Reads the arguments of a call, in any binding, by their position.
class Operands {
 public:
  Operands(Form form, const Words& words)
      : words_(words),
        by_reference_(!is_standard_abi && is_fortran(form)),
        is_large_(form == Form::large_count || form == Form::widened) {}

  template <class Parameter>
  [[gnu::always_inline]] Parameter get(int at) const {
    if constexpr (std::is_pointer_v<Parameter>) {
      return reinterpret_cast<Parameter>(words_[at]);
    } else {
      return static_cast<Parameter>(words_[at]);
    }
  }

  int integer(int at) const { return by_reference_ ? *get<MPI_Fint*>(at) : get<int>(at); }
  [[gnu::always_inline]] MPI_Count count(int at) const { return is_large_ ? get<MPI_Count>(at) : integer(at); }
  MPI_Count count(int at, int index) const { return is_large_ ? get<MPI_Count*>(at)[index] : get<int*>(at)[index]; }
  void* buffer(int at) const { return by_reference_ ? buffer_from_fortran(get<void*>(at)) : get<void*>(at); }
  bool is_in_place(int at) const { return buffer(at) == MPI_IN_PLACE; }
  MPI_Status* status(int at) const {
    return by_reference_ ? status_from_fortran(get<void*>(at)) : get<MPI_Status*>(at);
  }

  bool are_references() const { return by_reference_; }
  bool are_large() const { return is_large_; }

  MPI_Comm comm(int at) const { return by_reference_ ? comm_from_fortran(integer(at)) : get<MPI_Comm>(at); }
  MPI_Op op(int at) const { return by_reference_ ? op_from_fortran(integer(at)) : get<MPI_Op>(at); }
  MPI_Datatype type(int at) const { return by_reference_ ? type_from_fortran(integer(at)) : get<MPI_Datatype>(at); }
  MPI_Datatype type(int at, int index) const {
    return by_reference_ ? type_from_fortran(get<MPI_Fint*>(at)[index]) : get<MPI_Datatype*>(at)[index];
  }

  /// The communicator that an argument points to.
  MPI_Comm comm_behind(int at) const { return by_reference_ ? comm(at) : *get<MPI_Comm*>(at); }

  /// Gives the program `token` in place of the request that the call has made, which it returns.
  MPI_Request swap_request(int at, MPI_Request token) const;

 private:
  const Words& words_;
  bool by_reference_;
  bool is_large_;
};

/// What the arguments of a collective on an intracommunicator say.
struct Reading {
  Reading(Runtime& state, const Operands& operands, check::Record& record, int rank, int size)
      : state_(state), operands_(operands), record_(record), rank_(rank), size_(size) {}

  /// Fills in the record, and for blocks of several sizes `exchanges`. False if an argument is invalid.
  bool read(const Rule& rule, std::vector<check::Exchange>& exchanges);

  /// False if the call may go to the host because of its operator.
  bool suits_engine = true;
  TypeReferences references;

 private:
  check::Amount amount(MPI_Count count, MPI_Datatype type);
  check::Amount amount_at(int at);
  void read_operator();
  void read_exchanges(Collective collective, std::vector<check::Exchange>& exchanges);

  Runtime& state_;
  const Operands& operands_;
  check::Record& record_;
  int rank_;
  int size_;
  bool is_valid_ = true;
};

}  // namespace tutti::mpi
