#pragma once

#include <memory>
#include <vector>

#include "mpi/call/decoded_call.hpp"

namespace tutti::mpi {

/// The arguments of a call, with some replaced. What they refer to lasts as long as this does.
class Rewriting {
 public:
  /// Open MPI's Fortran bindings free a call's arrays of types as soon as it returns a request of Tutti's. So those of
  /// a nonblocking call are replaced by copies.
  explicit Rewriting(const DecodedCall& call);
  Rewriting(const Rewriting&) = delete;
  Rewriting& operator=(const Rewriting&) = delete;
  ~Rewriting();

  void set_pointer(int at, const void* pointer) { words[at] = reinterpret_cast<Word>(pointer); }

  /// Throws Error if one does not fit the call's integers.
  void set_counts(int at, const std::vector<Count>& counts);
  void set_addresses(int at, const std::vector<Count>& addresses) { set_array<Aint>(at, addresses); }
  void set_types(int at, const std::vector<TypeHandle>& types);

  /// A committed type of so many bytes in one run, which starts at `offset`. Throws Error.
  TypeHandle make_run(std::size_t bytes, Aint offset = 0);

  Words words;

 private:
  template <class Entry>
  void set_array(int at, const std::vector<Count>& entries) {
    const auto array = std::make_shared<std::vector<Entry>>(entries.begin(), entries.end());
    set_pointer(at, array->data());
    arrays_.push_back(array);
  }

  bool are_large_;
  std::vector<std::shared_ptr<void>> arrays_;
  std::vector<TypeHandle> types_;
};

}  // namespace tutti::mpi
