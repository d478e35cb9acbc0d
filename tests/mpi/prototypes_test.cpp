// Compiles only if every row of src/mpi/functions.txt agrees with the MPI's own prototype.
#include <mpi.h>

#include <type_traits>

namespace tutti::mpi_test::prototypes {

// The table's names for the types of callbacks.
using CopyAttribute = void();
using DeleteAttribute = void();
using QueryRequest = void();
using FreeRequest = void();
using CancelRequest = void();

/// MPIs differ in what they declare const, and any callback passes for any other.
template <class Type>
struct Plain {
  using type = std::conditional_t<std::is_function_v<Type>, void(), std::remove_const_t<Type>>;
};

template <class Type>
struct Plain<Type*> {
  using type = typename Plain<std::remove_const_t<Type>>::type*;
};

template <class Function>
struct PlainFunction;

template <class Result, class... Arguments>
struct PlainFunction<Result(Arguments...)> {
  using type = Result(typename Plain<Arguments>::type...);
};

template <class Declared, class Listed>
constexpr bool is_same_prototype =
    std::is_same_v<typename PlainFunction<Declared>::type, typename PlainFunction<Listed>::type>;

#include "generated/prototype_checks.inc"

}  // namespace tutti::mpi_test::prototypes
