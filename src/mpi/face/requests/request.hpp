#pragma once

#include "coll/nbc/engine.hpp"
#include "mpi/face/requests/landings.hpp"
#include "mpi/face/requests/receiving.hpp"
#include "mpi/face/requests/sending.hpp"

namespace tutti::mpi {

/// A request of the host's that is held back until the checker has passed its call.
class Probation {
 public:
  virtual ~Probation() = default;

  /// Whether it has ended now.
  virtual bool advance(Outcome& outcome) = 0;
};

/// A request, the host's or Tutti's, that works on copies of the program's buffers.
class Escort {
 public:
  virtual ~Escort() = default;

  /// Begins what `start` would wait for. Those of several requests then run as one.
  virtual void prepare() = 0;
  /// Of a persistent request.
  virtual void start(Outcome& outcome) = 0;
  /// Whether it has ended now. Its result is in place by the end of the current call.
  virtual bool advance(Outcome& outcome) = 0;
  virtual int cancel() = 0;
  /// Leaves it to the host, which is about to finalize.
  virtual void abandon() = 0;
};

/// An operation of Tutti's that outlasts one call: a send, a receive, both, or a collective.
struct Request {
  enum class State : std::uint8_t { spare, inactive, active, done };

  /// What the program holds: a persistent request of the host's that is never started. So it is a valid handle in every
  /// binding, and the host passes over it in a list.
  MPI_Request token = host.null_request;
  State state = State::spare;
  bool is_persistent = false;
  bool is_advancing = false;  ///< an error handler has been called from within, and may call MPI
  MPI_Comm comm{};
  Outcome outcome;

  bool sends = false;
  bool receives = false;
  Sending sending;
  Receiving receiving;
  Landings::Entry* landing = nullptr;
  std::shared_ptr<NbcEngine> nbc_engine;
  NbcTask task;
  std::unique_ptr<Probation> probation;
  std::unique_ptr<Escort> escort;

  /// Its place in the list of receives that are watched in the background.
  std::optional<std::size_t> watched_at;

  bool is_started() const { return state == State::active || state == State::done; }
};

}  // namespace tutti::mpi
