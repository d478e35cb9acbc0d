#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

namespace tutti::test::model {

/// Runs a few threads in every order that x86's memory model allows: a store waits in its thread's store buffer for any
/// time, and only that thread sees it there. It is the `System` of the lock and the doorbell.
///
/// A thread's state is the results of its accesses so far. To take a step, its function is run again from the start
/// with those results, and is stopped by an exception after one more access.
class ModelChecker {
 public:
  using Value = std::uint32_t;

  /// Its value is in the checker's memory, and starts as 0.
  struct Word {
    Word() = default;
    explicit Word(Value) {}

    Value load(std::memory_order = {}) const {
      return access([&](Thread& thread) {
        Value value = current.memory[this];
        for (const auto& [word, stored] : thread.buffer) value = word == this ? stored : value;
        return value;
      });
    }
    void store(Value value, std::memory_order) const {
      access([&](Thread& thread) { return thread.buffer.emplace_back(this, value).second; });
    }
    Value fetch_add(Value addend) const {
      return access([&](Thread& thread) { return drain(thread), (current.memory[this] += addend) - addend; });
    }
  };

  static bool fence_all_threads() {
    return access([](Thread&) { return std::ranges::for_each(current.threads, drain), 1; }) != 0;
  }
  static void await_zero(const Word& word) {
    access([&](Thread&) { return current.memory[&word] == 0 ? 0 : throw Blocked{}; });
  }
  static void sleep_while(Word& word, Value value) {
    access([&](Thread& thread) { return drain(thread), thread.is_asleep = current.memory[&word] == value; });
    access([](Thread& thread) { return thread.is_asleep ? throw Blocked{} : 0; });
  }
  static void wake(Word&) {
    access([](Thread&) {
      for (Thread& thread : current.threads) thread.is_asleep = false;
      return 0;
    });
  }

  struct Findings {
    std::size_t states = 0;
    bool can_hang = false;
    std::set<Value> ends;  ///< what the observed word can hold once all threads have ended
  };

  static Findings explore(const std::vector<std::function<void()>>& bodies, const Word& observed) {
    Findings findings;
    std::set<State> seen;
    std::vector<State> open = {{{}, std::vector<Thread>(bodies.size())}};
    while (!open.empty()) {
      State state = std::move(open.back());
      open.pop_back();
      std::erase_if(state.memory, [](const auto& entry) { return entry.second == 0; });
      if (!seen.insert(state).second) continue;
      const std::size_t before = open.size();
      for (std::size_t thread = 0; thread < bodies.size(); ++thread) {
        if (current = state; step(thread, bodies[thread])) open.push_back(current);
        if (current = state; write_back(current.threads[thread])) open.push_back(current);
      }
      if (open.size() > before) continue;
      findings.can_hang |= !std::ranges::all_of(state.threads, &Thread::has_ended);
      findings.ends.insert(state.memory[&observed]);
    }
    findings.states = seen.size();
    return findings;
  }

 private:
  struct Thread {
    std::vector<Value> results;
    std::vector<std::pair<const Word*, Value>> buffer;
    bool is_asleep = false;
    bool has_ended = false;

    auto operator<=>(const Thread&) const = default;  // NOLINT(modernize-use-nullptr): 0 is no pointer here
  };

  static Value access(const std::function<Value(Thread&)>& effect) {
    Thread& thread = current.threads[running_thread];
    if (replayed_steps == thread.results.size()) {
      if (std::exchange(has_made_step, true)) throw Paused{};
      thread.results.push_back(effect(thread));
    }
    return thread.results[replayed_steps++];
  }

  struct Blocked {};
  struct Paused {};
  struct State {
    std::map<const Word*, Value> memory;
    std::vector<Thread> threads;

    auto operator<=>(const State&) const = default;  // NOLINT(modernize-use-nullptr): 0 is no pointer here
  };

  static bool write_back(Thread& thread) {
    if (thread.buffer.empty()) return false;
    current.memory[thread.buffer.front().first] = thread.buffer.front().second;
    thread.buffer.erase(thread.buffer.begin());
    return true;
  }
  static void drain(Thread& thread) {
    while (write_back(thread)) {
    }
  }

  static bool step(std::size_t thread, const std::function<void()>& body) {
    if (current.threads[thread].has_ended) return false;
    running_thread = thread;
    replayed_steps = 0;
    has_made_step = false;
    try {
      body();
      return current.threads[thread].has_ended = true;
    } catch (const Paused&) {
      return true;
    } catch (const Blocked&) {
      return false;
    }
  }

  static inline State current;
  static inline std::size_t running_thread = 0;
  static inline std::size_t replayed_steps = 0;
  static inline bool has_made_step = false;
};

}  // namespace tutti::test::model
