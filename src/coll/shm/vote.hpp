#pragma once

#include <optional>

#include "coll/shm/tree_barrier.hpp"

namespace tutti {

/// Finds out whether all ranks can run an algorithm that depends on their own buffers, and holds them at its end until
/// all have finished.
///
/// In a small team each rank reads every answer. A rank that says no waits for nobody, so a vote costs a program
/// nothing unless the program can use the algorithm. A wide team votes through the tree barrier.
class Vote {
 public:
  Vote(Channel& channel, TreeBarrier& barrier, bool wide) : channel_(channel), barrier_(barrier), wide_(wide) {}

  struct Answers {
    Channel& channel;
    Question question;
    bool unanimous;
    std::optional<TreeBarrier::Awaiter> awaiter;
    std::size_t heard = 0;

    bool ready() {
      if (awaiter) return awaiter->ready();
      for (; unanimous && heard < channel.others().size(); ++heard) {
        const int peer = channel.others()[heard];
        const auto answer = channel.watch(peer).buffer_descriptor.answer.to(channel.call(), question);
        if (!answer || (*answer && !channel.has_same_call(peer))) return false;
        unanimous = *answer;
      }
      return true;
    }
    bool result() const { return awaiter ? !awaiter->result() : unanimous; }
  };

  struct Departures {
    Channel& channel;
    std::optional<TreeBarrier::Awaiter> awaiter;

    bool ready() { return awaiter ? awaiter->ready() : channel.have_consumed(channel.others(), 0); }
    void result() const {}
  };

  /// Whether all ranks say yes. If they do, each must then `close` or pass the tree barrier, which keeps its answer in
  /// place until all have read it. A call holds its votes in the order of Question.
  Answers ask(Question question, bool yes) {
    if (wide_) return {channel_, question, yes, barrier_.pass(!yes)};
    channel_.own_segment().buffer_descriptor.answer.give(channel_.call(), question, yes);
    return {channel_, question, yes};
  }

  /// Waits until all ranks have finished the call.
  Departures close() {
    if (wide_) return {channel_, barrier_.pass()};
    channel_.consumed(0);
    return {channel_};
  }

 private:
  Channel& channel_;
  TreeBarrier& barrier_;
  bool wide_;
};

}  // namespace tutti
