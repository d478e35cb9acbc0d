#pragma once

#include <algorithm>

#include "base/collective.hpp"
#include "native/functions.hpp"
#include "p2p/send_mode.hpp"

namespace tutti::mpi {

/// The sections of src/mpi/functions.txt.
enum class Kind : std::uint8_t {
  init,
  finalize,
  collective,
  neighbourhood,
  message,
  probe,
  completion,
  start,
  request,
  constructor,
  group_constructor,
  destructor,
  memory,
  buffer,
  datatype,
  window,
  file,
  other,
};

/// A call that only tests counts as nonblocking.
enum class Mode : std::uint8_t { blocking, nonblocking, persistent };

/// How the arguments describe the blocks of a buffer.
enum class Shape : std::uint8_t {
  none,
  one,
  own_count,    ///< one, whose count is this rank's entry in an array
  equal,        ///< one for each peer, one after the other
  consecutive,  ///< the same, with a count each
  listed,       ///< with a count and a displacement each
  typed,        ///< and a type each, so that the displacements count bytes
};

/// What a function is, and the position of each argument that has a role. Those that it lacks are negative.
struct Signature {
  using Position = std::int8_t;

  struct Side {
    Shape shape = Shape::none;
    Position buffer = -1;
    Position count = -1;
    Position displacements = -1;
    Position type = -1;
    Position peer = -1;
    Position tag = -1;

    constexpr bool is_list() const { return shape >= Shape::consecutive; }
  };

  const char* name = nullptr;
  Kind kind = Kind::other;
  Mode mode = Mode::blocking;
  Collective collective = Collective::barrier;  ///< also of a neighbourhood collective
  p2p::SendMode send_mode = p2p::SendMode::standard;
  Side send;
  Side receive;  ///< also the only buffer of a call that sends and receives in one

  Position comm = -1;
  Position op = -1;
  Position root = -1;
  Position color = -1;
  Position comm_pointer = -1;    ///< of a communicator that it makes or frees
  Position object = -1;          ///< a window or a file
  Position object_pointer = -1;  ///< of one that it makes or frees
  Position request = -1;         ///< that it makes
  Position message = -1;
  Position incount = -1;
  Position handles = -1;  ///< of the requests that it works on
  Position flag = -1;
  Position outcount = -1;
  Position indices = -1;
  Position status = -1;

  constexpr bool is_collective() const { return kind == Kind::collective || kind == Kind::neighbourhood; }
};

/// By Function. GCC 12 would not fold loads from an array that is initialized from a list.
inline constexpr auto signatures = std::to_array<Signature>({
#include "generated/signatures.inc"
});

static_assert(signatures.size() < 256, "the profiler and the checker keep a Function in a byte");

inline constexpr auto function_names = [] {
  std::array<std::string_view, signatures.size()> names;
  std::ranges::transform(signatures, names.begin(), &Signature::name);
  return names;
}();

constexpr const Signature& signature_of(Function function) { return signatures[static_cast<std::size_t>(function)]; }

}  // namespace tutti::mpi
