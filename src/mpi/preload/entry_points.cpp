// The symbols that Tutti exports. Each is one indirect jump, at first to a detour that resolves its target. The detour
// stays only if the face observes calls. Arguments are machine words, so none of this needs an mpi.h.

#include <atomic>

#include "mpi/preload/resolve.hpp"

using tutti::mpi::Form;
using tutti::mpi::Function;
using tutti::mpi::Word;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)

// WORDS_n(T) declares n words with T = Word, and passes them on with T empty.
#define WORDS_1(T) T a
#define WORDS_2(T) WORDS_1(T), T b
#define WORDS_3(T) WORDS_2(T), T c
#define WORDS_4(T) WORDS_3(T), T d
#define WORDS_5(T) WORDS_4(T), T e
#define WORDS_6(T) WORDS_5(T), T f
#define WORDS_7(T) WORDS_6(T), T g
#define WORDS_8(T) WORDS_7(T), T h
#define WORDS_9(T) WORDS_8(T), T i
#define WORDS_10(T) WORDS_9(T), T j
#define WORDS_11(T) WORDS_10(T), T k
#define WORDS_12(T) WORDS_11(T), T l
#define AND_IERROR_0(T) WORDS_1(T)
#define AND_IERROR_1(T) WORDS_2(T)
#define AND_IERROR_2(T) WORDS_3(T)
#define AND_IERROR_3(T) WORDS_4(T)
#define AND_IERROR_4(T) WORDS_5(T)
#define AND_IERROR_5(T) WORDS_6(T)
#define AND_IERROR_6(T) WORDS_7(T)
#define AND_IERROR_7(T) WORDS_8(T)
#define AND_IERROR_8(T) WORDS_9(T)
#define AND_IERROR_9(T) WORDS_10(T)
#define AND_IERROR_10(T) WORDS_11(T)
#define AND_IERROR_11(T) WORDS_12(T)
#define AND_IERROR_12(T) WORDS_12(T), T m

#define ENTRY_POINT(Result, symbol, Name, form, WORDS)                                              \
  static Result detour##symbol(WORDS(Word));                                                        \
  static constinit std::atomic<decltype(&detour##symbol)> jump##symbol = detour##symbol;            \
  extern "C" [[gnu::visibility("default")]] Result symbol(WORDS(Word)) {                            \
    return jump##symbol.load(std::memory_order_acquire)(WORDS());                                   \
  }                                                                                                 \
  static Result detour##symbol(WORDS(Word)) {                                                       \
    static constinit tutti::mpi::Detour detour{#symbol, Function::Name, Form::form, &jump##symbol}; \
    return Result(detour.take({WORDS()}, __builtin_return_address(0)));                             \
  }

#define FORTRAN_ENTRY_POINTS(Name, name, NAME, words)                    \
  ENTRY_POINT(void, mpi_##name, Name, fortran_0, AND_IERROR_##words)     \
  ENTRY_POINT(void, mpi_##name##_, Name, fortran_1, AND_IERROR_##words)  \
  ENTRY_POINT(void, mpi_##name##__, Name, fortran_2, AND_IERROR_##words) \
  ENTRY_POINT(void, MPI_##NAME, Name, fortran_upper, AND_IERROR_##words)

#define ENTRY_POINTS(Name, name, NAME, c_words, fortran_words) \
  ENTRY_POINT(int, MPI_##Name, Name, c, WORDS_##c_words)       \
  FORTRAN_ENTRY_POINTS(Name, name, NAME, fortran_words)        \
  ENTRY_POINT(void, mpi_##name##_f08_, Name, fortran_2008, AND_IERROR_##fortran_words)

#define TUTTI_FORTRAN_CALL FORTRAN_ENTRY_POINTS
#define TUTTI_CALL ENTRY_POINTS
#define TUTTI_COUNTED_CALL(Name, name, NAME, words)                                     \
  ENTRY_POINTS(Name, name, NAME, words, words)                                          \
  ENTRY_POINT(void, mpi_##name##_f08ts_, Name, fortran_descriptors, AND_IERROR_##words) \
  ENTRY_POINT(int, MPI_##Name##_c, Name, large_count, WORDS_##words)
#include "mpi/calls.def"

// Open MPI 4's names for the persistent collectives.
#define EXTENSION(Name, words) ENTRY_POINT(int, MPIX_##Name##_init, Name##_init, c, WORDS_##words)
#define TUTTI_COLLECTIVE(Name, name, NAME, blocking, nonblocking, persistent) EXTENSION(Name, persistent)
#define TUTTI_CALL(...)
#define TUTTI_FORTRAN_CALL(...)
#define TUTTI_NEIGHBOURHOOD_CALL(Name, name, NAME, words) NEIGHBOURHOOD_EXTENSION_##words(Name)
#define NEIGHBOURHOOD_EXTENSION_7(Name) EXTENSION(Name, 9)
#define NEIGHBOURHOOD_EXTENSION_8(Name) EXTENSION(Name, 10)
#define NEIGHBOURHOOD_EXTENSION_9(Name) EXTENSION(Name, 11)
#define TUTTI_MESSAGE_CALL(...)
#define TUTTI_PROBE_CALL(...)
#define TUTTI_REQUEST_CALL(...)
#define TUTTI_WATCHED_CALL(...)
#define TUTTI_PASSED_CALL(...)
#include "mpi/calls.def"
EXTENSION(Barrier, 3)

// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
