#pragma once

#include "mpi/face/observed/operands.hpp"

namespace tutti::mpi {

/// The arguments of a call, with some replaced, in any binding. What they refer to lasts as long as this does.
class Rewriting {
 public:
  Rewriting(const Words& original, const Operands& operands)
      : words(original), are_references_(operands.are_references()), are_large_(operands.are_large()) {}
  Rewriting(const Rewriting&) = delete;
  Rewriting& operator=(const Rewriting&) = delete;
  ~Rewriting();

  void set_pointer(int at, const void* pointer) { words[at] = reinterpret_cast<Word>(pointer); }
  void set_count(int at, int count);
  void set_type(int at, MPI_Datatype type);
  /// Throws Error if one does not fit the binding's integers.
  void set_counts(int at, const std::vector<MPI_Count>& counts);
  void set_addresses(int at, const std::vector<MPI_Count>& addresses) { set_array<MPI_Aint>(at, addresses); }
  void set_types(int at, const std::vector<MPI_Datatype>& types);

  /// A committed type of so many bytes in one run, which starts at `offset`. Throws Error.
  MPI_Datatype make_run(std::size_t bytes, MPI_Aint offset = 0);

  Words words;

 private:
  template <class Entry, class Source>
  void set_array(int at, const std::vector<Source>& entries) {
    const auto array = std::make_shared<std::vector<Entry>>(entries.begin(), entries.end());
    set_pointer(at, array->data());
    arrays_.push_back(array);
  }

  bool are_references_;
  bool are_large_;
  std::vector<std::shared_ptr<void>> arrays_;
  std::vector<MPI_Datatype> types_;
};

}  // namespace tutti::mpi
