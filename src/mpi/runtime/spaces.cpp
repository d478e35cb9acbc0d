#include "mpi/runtime/spaces.hpp"

#include <list>
#include <random>

#include "base/log.hpp"
#include "base/random_key.hpp"
#include "memory/handover.hpp"
#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {
namespace {

using regions::Extent;
using regions::Geometry;

/// Room for the SpaceHandle, in whole pages of any system.
constexpr std::size_t handle_bytes = 64 * kib;

/// All ranks' control words in the memory of a space's only node, or else the MPI's windows. An MPI's atomics need not
/// be atomic with the processor's, so across nodes even a rank's own words are reached through the MPI.
class SpaceHomes final : public regions::Homes {
 public:
  SpaceHomes(const Geometry& geometry, std::byte* data, const bool* members, std::atomic<std::uint64_t>* words)
      : geometry_(geometry), data_(data), members_(members), words_(words) {}

  /// Collective. It returns an error class on the ranks that fail.
  int open_windows(CommHandle comm, int rank) {
    const std::size_t own_bytes = geometry_.partition_bytes();
    const std::size_t control_bytes = geometry_.control_words() * sizeof(std::uint64_t);
    void* own_words = nullptr;
    int code = native.Win_create(data_ + rank * own_bytes, narrow<Aint>(own_bytes), 1, abi.null_info, comm, &pages_);
    if (code != success) return class_of(code);
    code = native.Win_allocate(narrow<Aint>(control_bytes), sizeof(std::uint64_t), abi.null_info, comm, &own_words,
                               &control_);
    if (code != success) return class_of(code);
    std::memset(own_words, 0, control_bytes);
    for (const WinHandle window : {pages_, control_}) {
      require(native.Win_lock_all(abi.mode_nocheck, window), "MPI_Win_lock_all");
      native.Win_sync(window);
    }
    words_ = nullptr;
    return success;
  }

  /// Collective.
  void close_windows() {
    if (words_ != nullptr) return;
    for (WinHandle window : {pages_, control_}) {
      native.Win_unlock_all(window);
      native.Win_free(&window);
    }
  }

  std::uint64_t fetch_add(int rank, std::size_t word, std::uint64_t addend) override {
    if (words_ != nullptr) {
      std::atomic<std::uint64_t>& target = words_[rank * geometry_.control_words() + word];
      return addend == 0 ? target.load() : target.fetch_add(addend);
    }
    std::uint64_t old = 0;
    require(
        native.Fetch_and_op(&addend, &old, abi.uint64_type, rank, narrow<Aint>(word), abi.op(Operator::sum), control_),
        "MPI_Fetch_and_op");
    require(native.Win_flush(rank, control_), "MPI_Win_flush");
    return old;
  }

  bool is_on_node(int rank) const override { return members_[rank]; }
  void get(Extent extent, std::size_t bytes) override { transfer(native.Get, extent, bytes); }
  void put(Extent extent, std::size_t bytes) override { transfer(native.Put, extent, bytes); }

  void synchronize() override {
    if (words_ == nullptr) native.Win_sync(pages_);
  }

  void wait_until(FunctionRef<bool()> is_ready) override {
    if (is_ready()) return;
    runtime != nullptr ? runtime->progress.wait_until(true, is_ready) : Waiter({}).until(is_ready);
  }

 private:
  template <class Transfer>
  void transfer(Transfer start, Extent extent, std::size_t bytes) {
    constexpr std::size_t most_bytes = 256 * mib;
    const int home = geometry_.home_of(extent);
    for (std::size_t done = 0; done < bytes; done += most_bytes) {
      const std::size_t offset = extent.first * Geometry::page_bytes + done;
      const int count = narrow<int>(std::min(bytes - done, most_bytes));
      require(start(data_ + offset, count, abi.byte_type, home, narrow<Aint>(offset % geometry_.partition_bytes()),
                    count, abi.byte_type, pages_),
              "a region's transfer");
    }
    require(native.Win_flush(home, pages_), "MPI_Win_flush");
  }

  Geometry geometry_;
  std::byte* data_;
  const bool* members_;
  std::atomic<std::uint64_t>* words_;  ///< null while there are windows
  WinHandle pages_, control_;
};

/// A range of addresses that nothing else in the process gets.
class Reservation {
 public:
  /// The system chooses the place, if the wanted one is 0 or taken.
  Reservation(std::uintptr_t wanted, std::size_t bytes)
      : start_(mmap(reinterpret_cast<void*>(wanted), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                    0)),
        bytes_(bytes) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    if (start_ != MAP_FAILED) munmap(start_, bytes_);
  }

  /// 0 if the system has refused.
  std::uintptr_t address() const { return start_ != MAP_FAILED ? reinterpret_cast<std::uintptr_t>(start_) : 0; }

 private:
  void* start_;
  std::size_t bytes_;
};

std::int64_t maximum(NativeBootstrap& group, std::int64_t value) {
  group.maximize({&value, 1});
  return value;
}

/// Tries the lowest place that any rank's system chooses, and then ever lower ones. Those are random, since other
/// threads may be searching too. Collective.
bool reserve_on_all(NativeBootstrap& group, std::size_t bytes, std::optional<Reservation>& reservation) {
  const auto chosen = static_cast<std::int64_t>(Reservation(0, bytes).address());
  const std::uintptr_t lowest = round_down(-maximum(group, -chosen), handle_bytes);
  std::mt19937_64 random(maximum(group, static_cast<std::int64_t>(random_key())));
  for (std::uintptr_t range = 1; range < lowest; range = std::max(range + range / 4, 1024 * mib)) {
    const std::uintptr_t place = lowest - round_down(random() % range, handle_bytes);
    if (maximum(group, static_cast<std::int64_t>(reservation.emplace(place, bytes).address() != place)) == 0)
      return true;
  }
  return false;
}

/// Unlike a duplicate, it runs none of the program's attribute callbacks.
CommHandle plain_copy(CommHandle comm) {
  CommHandle copy = abi.null_comm;
  const int code = native.Comm_split(comm, 0, 0, &copy);
  if (code != success || copy == abi.null_comm)
    throw Error("tutti_space_create: the MPI has no communicator left", result_of(abi.err_other));
  native.Comm_set_errhandler(copy, errors_return());
  return copy;
}

/// One rank's side of a space. A node's file of shared memory has its tables, and then its copy of the pages.
class OpenSpace {
 public:
  explicit OpenSpace(CommHandle comm) : comm_(plain_copy(comm)), group_(comm_) {}
  OpenSpace(const OpenSpace&) = delete;
  OpenSpace& operator=(const OpenSpace&) = delete;
  ~OpenSpace() {
    if (comm_ != abi.null_comm) native.Comm_free(&comm_);
  }

  Result open(std::size_t bytes_per_rank, bool has_valid_arguments) {
    if (fails_somewhere(!has_valid_arguments)) return Result::bad_argument;
    const std::size_t largest = maximum(group_, narrow<std::int64_t>(std::min(bytes_per_rank, Geometry::most_bytes)));
    if (largest >= Geometry::most_bytes / group_.size()) return Result::no_memory;
    const Geometry geometry(group_.size(), largest);
    if (!reserve_on_all(group_, handle_bytes + geometry.bytes(), reservation_)) return Result::no_memory;

    const std::size_t copy_bytes = regions::Space::bytes_of_copies(geometry);
    const std::size_t word_bytes = group_.size() * geometry.control_words() * sizeof(std::uint64_t);
    if (!share_tables(round_up(copy_bytes + word_bytes + group_.size(), handle_bytes))) return Result::no_memory;
    auto* members = reinterpret_cast<bool*>(tables_->data() + copy_bytes + word_bytes);
    members[group_.rank()] = true;
    std::byte* data = shifted(handle(), handle_bytes);
    if (!attempt([&] { map_pages(data, geometry.bytes()); })) return Result::no_memory;

    homes_.emplace(geometry, data, members,
                   reinterpret_cast<std::atomic<std::uint64_t>*>(tables_->data() + copy_bytes));
    if (std::count(members, members + group_.size(), true) < group_.size()) {
      if (const auto error = static_cast<int>(maximum(group_, homes_->open_windows(comm_, group_.rank()))))
        return result_of(error);
    }
    auto* copies = reinterpret_cast<regions::NodeCopy*>(tables_->data());
    handle()->space = &space_.emplace(geometry, group_.rank(), data, copies, *homes_);
    return Result::ok;
  }

  /// Collective. A rank first ends its holds, for which others may be waiting.
  void close() {
    space_->release_all();
    RequestHandle request;
    require(native.Ibarrier(comm_, &request), "MPI_Ibarrier");
    homes_->wait_until([&] { return has_ended(request); });
    homes_->close_windows();
    native.Comm_free(&comm_);
  }

  SpaceHandle* handle() const { return reinterpret_cast<SpaceHandle*>(reservation_->address()); }

 private:
  bool fails_somewhere(bool fails_here) { return maximum(group_, static_cast<std::int64_t>(fails_here)) != 0; }

  /// Whether the step has succeeded on all ranks.
  bool attempt(FunctionRef<void()> step) {
    bool has_failed = false;
    try {
      step();
    } catch (const Error& error) {
      say(std::string("tutti_space_create: ") + error.what());
      has_failed = true;
    }
    return !fails_somewhere(has_failed);
  }

  bool share_tables(std::size_t bytes) {
    std::optional<Handover> handover;
    return attempt([&] { tables_.emplace(handover.emplace(group_, bytes).take_segment()); });
  }

  void map_pages(std::byte* data, std::size_t bytes) {
    if (mprotect(handle(), handle_bytes, PROT_READ | PROT_WRITE) != 0) throw_errno("cannot map memory");
    map_shared(tables_->extend(bytes), tables_->bytes(), bytes, PROT_READ | PROT_WRITE, data);
  }

  CommHandle comm_;
  NativeBootstrap group_;
  std::optional<Reservation> reservation_;
  std::optional<Segment> tables_;
  std::optional<SpaceHomes> homes_;
  std::optional<regions::Space> space_;
};

std::mutex spaces_mutex;
std::list<OpenSpace> open_spaces;

}  // namespace

Result create_space(CommHandle comm, std::size_t bytes_per_rank, SpaceHandle** handle) {
  int is_inter = 0;
  if (comm == abi.null_comm || native.Comm_test_inter(comm, &is_inter) != success || is_inter != 0)
    return result_of(abi.err_comm);
  std::list<OpenSpace> made;
  const Result result = made.emplace_back(comm).open(bytes_per_rank, handle != nullptr);
  if (result != Result::ok) return result;
  *handle = made.back().handle();
  const std::scoped_lock lock(spaces_mutex);
  open_spaces.splice(open_spaces.end(), made);
  return Result::ok;
}

Result free_space(SpaceHandle* handle) {
  std::list<OpenSpace> freed;
  {
    const std::scoped_lock lock(spaces_mutex);
    const auto found = std::ranges::find(open_spaces, handle, &OpenSpace::handle);
    if (found == open_spaces.end()) return Result::bad_argument;
    freed.splice(freed.end(), open_spaces, found);
  }
  freed.front().close();
  return Result::ok;
}

void close_spaces() {
  // The order of addresses is the same on all ranks, unlike that in which threads have made them.
  open_spaces.sort([](const OpenSpace& a, const OpenSpace& b) { return a.handle() < b.handle(); });
  // A rank that is still at work may wait for a hold in any of them.
  for (const OpenSpace& space : open_spaces) space.handle()->space->release_all();
  for (OpenSpace& space : open_spaces) {
    space.close();
    space.handle()->space = nullptr;
  }
}

}  // namespace tutti::mpi
