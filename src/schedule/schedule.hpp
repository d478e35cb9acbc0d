#pragma once

#include <algorithm>
#include <array>
#include <coroutine>
#include <cstdint>
#include <memory_resource>
#include <utility>

#include "base/per_thread.hpp"
#include "schedule/shape.hpp"

// A network algorithm is a pure function from a node's position to that node's steps. It knows no sizes: it works on a
// row of cells (blocks or slices of the message), which the caller maps to bytes. Nor does it know of pipelining: the
// caller runs it on several segments of a message at once.

namespace tutti {

/// A node has three rows of cells of the same sizes. The input is in `data`. So is the result, except that an alltoall
/// leaves it in `spare` and an exscan in `extra`.
enum class Area : std::uint8_t { data, spare, extra };
inline constexpr std::size_t area_count = 3;

struct Cells {
  int first = 0;
  int count = 0;
  Area area = Area::data;

  Cells in(Area other) const { return {first, count, other}; }
  int end() const { return first + count; }
};

/// Sends and receives are nonblocking, and their cells are in use until the next `wait` or the schedule's end. Between
/// two nodes they match in order. A send need not complete before its receive has started.
struct Step {
  enum class Kind : std::uint8_t { wait, send, receive, copy, reduce_left, reduce_right };

  Kind kind = Kind::wait;
  int peer = 0;
  Cells cells;
  Cells source;  ///< of a copy, or the operand that a reduce puts on that side of `cells`

  static Step wait() { return {}; }
  static Step send(int to, Cells cells) { return {Kind::send, to, cells}; }
  static Step receive(int from, Cells cells) { return {Kind::receive, from, cells}; }
  static Step copy(Cells to, Cells from) { return {Kind::copy, 0, to, from}; }
  static Step reduce(Cells total, bool on_the_left, Area operand = Area::spare) {
    return {on_the_left ? Kind::reduce_left : Kind::reduce_right, 0, total, total.in(operand)};
  }

  bool has_peer() const { return kind == Kind::send || kind == Kind::receive; }
};

struct Position {
  int node = 0;
  int nodes = 1;
  int root = 0;
  int cells = 1;
  int variant = 0;                      ///< counts the segments, since some algorithms alternate their routes
  int radix = 4;                        ///< of a k-nomial tree, up to 8
  const NetworkShape* shape = nullptr;  ///< if it is known, and of the algorithm's kind

  static int variant_of(std::size_t segment) { return static_cast<int>(segment % 120); }

  Cells all(Area area = Area::data) const { return {0, cells, area}; }
  /// The node at that distance round the ring, which may be as low as -2 `nodes`.
  int at(int distance) const { return (node + distance + 2 * nodes) % nodes; }
  int from_root() const { return at(-root); }
  int after_root(int distance) const { return (root + distance) % nodes; }

  /// `count` cells from `first` on, wrapping round the end, as two ranges of which the second may be empty.
  std::array<Cells, 2> round_from(int first, int count) const {
    const int head = std::min(count, cells - first);
    return {Cells{first, head}, Cells{0, count - head}};
  }
};

/// One node's steps, generated one by one as they are asked for. It must be destroyed on the thread that made it.
class Schedule {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language names it
    static std::pmr::memory_resource& frames() {
      struct Pool : std::pmr::unsynchronized_pool_resource {
        Pool() : unsynchronized_pool_resource(std::pmr::new_delete_resource()) {}
      };
      return per_thread<Pool>();
    }
    // NOLINTNEXTLINE(misc-new-delete-overloads): it has the sized form
    static void* operator new(std::size_t bytes) { return frames().allocate(bytes); }
    static void operator delete(void* frame, std::size_t bytes) { frames().deallocate(frame, bytes); }

    Schedule get_return_object() { return Schedule(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(Step next) {
      step = next;
      return {};
    }
    void return_void() {}
    void unhandled_exception() { throw; }

    Step step;
  };

  Schedule() = default;
  Schedule(Schedule&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Schedule& operator=(Schedule&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Schedule() {
    if (handle_) handle_.destroy();
  }

  /// Null after the last.
  Step* next() {
    if (!handle_) return nullptr;
    handle_.resume();
    if (!handle_.done()) return &handle_.promise().step;
    std::exchange(handle_, {}).destroy();
    return nullptr;
  }

 private:
  explicit Schedule(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

inline Schedule one_after_the_other(Schedule first, Schedule second) {
  while (const Step* step = first.next()) co_yield *step;
  co_yield Step::wait();
  while (const Step* step = second.next()) co_yield *step;
}

/// Runs `inner` among some of the nodes. `node_of` maps its node numbers to the real ones.
template <class NodeOf>
Schedule among(Schedule inner, NodeOf node_of) {
  while (Step* step = inner.next()) {
    if (step->has_peer()) step->peer = node_of(step->peer);
    co_yield *step;
  }
}

}  // namespace tutti
