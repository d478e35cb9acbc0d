#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gpu/host_pages.hpp"
#include "gpu/kernels/move.hpp"
#include "gpu/kernels/reduce.hpp"

// What Tutti needs of a GPU's driver, and a plug-in provides. The plug-in has a C++ runtime of its own, so nothing in
// this interface throws or owns memory. Everything is thread-safe.

namespace tutti::gpu {

/// Null, or what went wrong.
using Failure = const char*;

/// The memory at an address. Only that of a GPU, which the CPU cannot touch or only slowly, has more than its kind.
struct Allocation {
  enum class Kind : std::uint8_t { host, pinned, device, managed };

  Kind kind = Kind::host;
  void* context = nullptr;
  std::uint64_t context_id = 0;  ///< never that of an earlier context
  Address base = 0;
  std::uint64_t bytes = 0;
  bool is_shareable = false;
  bool copies_synchronize = false;  ///< cudaMemcpy and cudaMemset return only when their data has landed

  bool is_managed() const { return kind == Kind::managed; }
};

using Handle = std::array<std::byte, 64>;

/// A GPU's place on the PCI bus, as text.
using BusId = std::array<char, 16>;

/// How one GPU reaches the memory of another, from worst to best.
enum class Link : std::uint8_t { none, pcie, nvlink, same };

enum class Space : bool { pinned, device };

/// Work for one context, which runs in order, and beside the program's own streams.
class Queue {
 public:
  virtual BusId bus_id() = 0;
  /// Whether processes that share this GPU run their kernels in turns, as they do without the Multi-Process Service.
  virtual bool is_time_sliced() = 0;
  /// Why the kernels could not be loaded. Only `run` fails then.
  virtual Failure failure_of_kernels() = 0;

  /// Lets later work wait for the program's cudaMemcpy and cudaMemset so far, which may have returned early. If the
  /// driver can, it also makes those to this allocation synchronous from now on.
  virtual Failure follow_programs_copies(Address address) = 0;

  /// 0 if there is no room. The CPU and all GPUs reach pinned memory at the same address.
  virtual Address allocate(Space space, std::size_t bytes) = 0;
  virtual void release(Space space, Address block) = 0;

  virtual Failure copy(Address to, Address from, std::size_t bytes) = 0;
  virtual Failure run(const Moves& moves, unsigned count, unsigned blocks_per_move) = 0;
  virtual Failure run(const Reduce& reduce, unsigned blocks) = 0;

  /// Records an event that passes when all work so far has ended. The event is released once `test` has seen it pass,
  /// or has failed.
  virtual Failure mark(void*& event) = 0;
  virtual Failure test(void* event, bool& has_passed) = 0;

  virtual bool share(Address base, Handle& handle) = 0;
  /// Opens another process's allocation, which must be closed before its owner frees it.
  virtual Failure open(const Handle& handle, Address& base) = 0;
  virtual void close(Address base) = 0;

 protected:
  ~Queue() = default;
};

class Driver {
 public:
  virtual HostPages& host_pages() = 0;

  virtual Failure locate(Address address, Allocation& allocation) = 0;

  /// Whether the page at this address of managed memory lies on the CPU, as far as can be told.
  virtual bool is_on_cpu(Address address) = 0;

  /// For a program that has no context of its own: starts the driver, and takes GPU `turn` modulo the number of GPUs.
  virtual Failure start(int turn, Allocation& context) = 0;

  /// The queue lives as long as the process.
  virtual Failure make_queue(void* context, Queue*& queue) = 0;

  /// `none` unless loads and stores are known to work between them.
  virtual Link link(const BusId& from, const BusId& to) = 0;

 protected:
  ~Driver() = default;
};

}  // namespace tutti::gpu

/// The one function of a plug-in.
extern "C" tutti::gpu::Driver* tutti_gpu_driver();
