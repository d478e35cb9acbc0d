// What the simulator asks of SimGrid. That is in a plug-in, with a C++ library of its own, so no exception and no owned
// memory crosses.
#pragma once

#include <cstdint>

#include "base/function_ref.hpp"

namespace tutti::tools {

/// A network whose links are shared fairly by the flows that cross them. A process can have one.
class Flows {
 public:
  /// Calls `take` with each link of the route from one node to another.
  using Router = FunctionRef<void(int from, int to, FunctionRef<void(int link)> take)>;

  struct Path {
    double latency_seconds;
    double bytes_per_second;  ///< of its narrowest link
  };

  class Listener {
   public:
    virtual void on_end(int flow) noexcept = 0;
    virtual void on_alarm() noexcept = 0;

   protected:
    ~Listener() = default;
  };

  /// Links lead one way. The router must stay.
  virtual void build(int nodes, int links, Path each_link, Router router) = 0;
  /// Returns the number of its hosts, which count in the natural order of their names.
  virtual int load(const char* platform_path) = 0;

  virtual Path path(int from, int to) = 0;

  /// A flow ends when its last byte has left, so its latency is the caller's to add. Its number is free again then,
  /// and is cheapest to use for the same two nodes.
  virtual void start(int flow, int from, int to, std::uint64_t bytes) = 0;
  virtual void set_alarm(double time) = 0;
  virtual double now() = 0;

  /// Flows that end within so many seconds of each other end together.
  virtual void set_grain(double seconds) = 0;

  /// Until no flow or alarm is left.
  virtual void run(Listener& listener) = 0;

 protected:
  ~Flows() = default;
};

/// Any failure of it ends the process, with the cause on the first line of standard error.
extern "C" Flows* tutti_flows();

}  // namespace tutti::tools
