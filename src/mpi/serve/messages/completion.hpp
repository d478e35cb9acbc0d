#pragma once

#include "mpi/serve/messages/transfers.hpp"

namespace tutti::mpi {

enum class CompletionOutcome : std::uint8_t { ended, for_mpi, for_general_path };

/// The fast path of MPI_Wait, MPI_Test and their forms for all and for any, where every request is a message of
/// Tutti's, null, or one that the MPI shares. It changes nothing unless it ends the call, and leaves long waits and
/// errors to RequestList.
template <std::size_t symbol, int most_requests>
class MessageCompletion {
 public:
  static constexpr const Signature& at = signature_of(symbols[symbol].function);
  using Found = std::array<Request*, most_requests>;

  using Outcome = CompletionOutcome;

  [[gnu::always_inline]] MessageCompletion(const Words& words, Found& found)
      : handles_(reinterpret_cast<void*>(words[at.handles])),
        count_(most_requests == 1 ? 1 : static_cast<int>(words[std::max<int>(at.incount, 0)])),
        flag_(at.flag < 0 ? nullptr : reinterpret_cast<int*>(words[std::max<int>(at.flag, 0)])),
        index_(at.indices < 0 ? nullptr : reinterpret_cast<int*>(words[std::max<int>(at.indices, 0)])),
        statuses_(reinterpret_cast<void*>(words[at.status])),
        found_(found) {}

  /// Ends a test for which nothing has come. Most do so in a program that polls, and this way makes no call.
  template <bool is_observed = false>
  [[gnu::always_inline]] bool try_end_in_vain() {
    if (!are_arguments_valid() || runtime->progress.has_orphans()) return false;
    bool has_token = false;
    for (int index = 0; index < count_; ++index) {
      found_[index] = runtime->requests.find(handles_[index]);
      has_token |= found_[index] != nullptr;
      if (found_[index] == nullptr && (most_requests == 1 || handles_[index] != abi.null_request)) return false;
    }
    // The threads of a session get no further, and so take no lock.
    if (!has_token) return false;
    const auto is_in_vain = [&] {
      bool has_active = false;
      for (int index = 0; index < count_; ++index) {
        if (found_[index] == nullptr) continue;
        const progress::Operation* operation = found_[index]->operation.get();
        if (is_observed && operation != nullptr) operation = operation->observed();
        if (operation == nullptr || !operation->is_passive) return false;
        if (at.indices >= 0 && operation->state == State::done) return false;
        has_active |= operation->state == State::active;
      }
      return has_active && node_messages->is_quiet();
    };
    if (!runtime->progress.mutex.try_cheaply(is_in_vain)) return false;
    *flag_ = 0;
    if (at.indices >= 0) *index_ = abi.undefined;
    return true;
  }

  [[gnu::always_inline]] Outcome run() {
    if (!are_arguments_valid()) [[unlikely]]
      return Outcome::for_general_path;
    int tokens = 0;
    int natives = 0;
    for (int index = 0; index < count_; ++index) {
      const RequestHandle handle = handles_[index];
      const bool is_plain = handle == abi.null_request || node_messages->is_shared_request(handle);
      found_[index] = is_plain ? nullptr : runtime->requests.find(handle);
      tokens += found_[index] != nullptr;
      natives += !is_plain && found_[index] == nullptr;
    }
    // The threads of a session get no further, and so take no lock.
    if (tokens == 0) return runtime->progress.needs_polling() ? Outcome::for_general_path : Outcome::for_mpi;
    if (natives > 0) return Outcome::for_general_path;
    const progress::Progress::Lock lock(runtime->progress);
    for (int index = 0; index < count_; ++index) {
      const Request* request = found_[index];
      if (request != nullptr && !(request->operation && request->operation->is_passive))
        return Outcome::for_general_path;
    }
    if (!(at.indices >= 0 ? complete_any() : complete_all())) return Outcome::for_general_path;
    end_polling();
    return Outcome::ended;
  }

 private:
  using State = progress::Operation::State;

  [[gnu::always_inline]] bool are_arguments_valid() const {
    return handles_ && count_ > 0 && count_ <= most_requests && (at.flag < 0 || flag_ != nullptr) &&
           (at.indices < 0 || index_ != nullptr) && statuses_.are_valid();
  }

  [[gnu::always_inline]] State state_of(int index) const {
    if (const Request* request = found_[index]) return request->operation->state;
    return handles_[index] == abi.null_request ? State::inactive : State::done;
  }

  [[gnu::always_inline]] bool has_failed(int index) const {
    return state_of(index) == State::done && found_[index] != nullptr &&
           found_[index]->operation->completion.result != Result::ok;
  }

  /// False if a wait has to go on in the general path. A test in vain sets its flag.
  template <class Done>
  [[gnu::always_inline]] bool poll(Done done, bool& is_done) {
    is_done = done() || (at.mode == Mode::blocking ? spin_until(-1, done) : poll_until(done));
    if (at.flag >= 0) *flag_ = is_done;
    return is_done || at.mode != Mode::blocking;
  }

  [[gnu::always_inline]] bool complete_all() {
    int first_active = 0;
    const auto are_done = [&] {
      while (first_active < count_ && state_of(first_active) != State::active) ++first_active;
      return first_active == count_;
    };
    if (bool is_done = false; !poll(are_done, is_done) || !is_done) return at.mode != Mode::blocking;
    for (int index = 0; index < count_; ++index) {
      if (has_failed(index)) [[unlikely]]
        return false;
    }
    for (int index = 0; index < count_; ++index) {
      retire(index, statuses_ + index);
      if (at.incount >= 0 && !statuses_.are_ignored()) (statuses_ + index).error() = success;
    }
    return true;
  }

  [[gnu::always_inline]] bool complete_any() {
    int index = 0;
    bool has_active = false;
    const auto is_one_done = [&] {
      for (index = 0; index < count_; ++index) {
        const State state = state_of(index);
        if (state == State::done) return true;
        has_active |= state == State::active;
      }
      return !has_active;
    };
    *index_ = abi.undefined;
    if (bool is_done = false; !poll(is_one_done, is_done) || !is_done) return at.mode != Mode::blocking;
    if (index == count_ || has_failed(index)) return false;
    retire(*index_ = index, statuses_);
    return true;
  }

  [[gnu::always_inline]] void retire(int index, Statuses status) {
    Request* request = found_[index];
    if (state_of(index) == State::inactive) return write_empty_status(status);
    if (request == nullptr) {
      write_status(completion_from_nobody(abi.proc_null, abi.any_tag), status);
      return handles_.set(index, abi.null_request);
    }
    progress::Operation& operation = *request->operation;
    write_status(operation.completion, status);
    operation.state = State::inactive;
    if (operation.is_persistent) return;
    handles_.set(index, abi.null_request);
    runtime->requests.take(*request);
  }

  Handles<RequestHandle> handles_;
  int count_;
  int* flag_;
  int* index_;
  Statuses statuses_;
  Found& found_;
};

}  // namespace tutti::mpi
