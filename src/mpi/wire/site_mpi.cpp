#include "mpi/wire/site_mpi.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "native/disconnecting.hpp"
#include "native/library.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi {
namespace {

/// An MPI handle of either ABI. MPICH's handles are ints, so its calls read and write only the lower half.
using Handle = std::uintptr_t;
/// Room for an MPI_Status of Open MPI or MPICH.
using StatusWords = std::array<int, 16>;

constexpr int thread_multiple = 3;
/// MPI counts are ints, so longer messages are split.
constexpr std::size_t most_message_bytes = kib * mib;

}  // namespace

/// One function of the MPI.
class SiteMpi::Symbol {
 public:
  Symbol(void* library, const char* name) : name_(name), code_(native_function(name, library)) {
    if (code_ == nullptr) throw Error("the MPI has no " + std::string(name));
  }

  template <class... Arguments>
  int attempt(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(code_)(arguments...);
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if (const int code = attempt(arguments...); code != 0)
      throw Error(std::string(name_) + " failed with MPI error " + std::to_string(code));
  }

 private:
  const char* name_;
  void* code_;
};

struct SiteMpi::Abi {
  void* library;
  bool is_open_mpi = dlsym(library, "ompi_mpi_comm_world") != nullptr;

  /// Open MPI's handles are addresses of variables, of which the program may have its own copy. MPICH's are constants.
  Handle predefined(const char* variable, Handle constant) const {
    if (!is_open_mpi) return constant;
    void* own = dlsym(RTLD_DEFAULT, variable);
    return reinterpret_cast<Handle>(own != nullptr ? own : dlsym(library, variable));
  }

  Handle world = predefined("ompi_mpi_comm_world", 0x44000000);
  Handle byte = predefined("ompi_mpi_byte", 0x4c00010d);
  Handle errors_return = predefined("ompi_mpi_errors_return", 0x54000001);
  int any_source = is_open_mpi ? -1 : -2;
  std::size_t source_index = is_open_mpi ? 0 : 2;  ///< of MPI_SOURCE in StatusWords

#define TUTTI_SYMBOL(member, name) Symbol member{library, "PMPI_" name};
  TUTTI_SYMBOL(initialized, "Initialized")
  TUTTI_SYMBOL(finalized, "Finalized")
  TUTTI_SYMBOL(init_thread, "Init_thread")
  TUTTI_SYMBOL(query_thread, "Query_thread")
  TUTTI_SYMBOL(finalize, "Finalize")
  TUTTI_SYMBOL(comm_rank, "Comm_rank")
  TUTTI_SYMBOL(comm_size, "Comm_size")
  TUTTI_SYMBOL(comm_dup, "Comm_dup")
  TUTTI_SYMBOL(comm_group, "Comm_group")
  TUTTI_SYMBOL(comm_create_group, "Comm_create_group")
  TUTTI_SYMBOL(comm_set_errhandler, "Comm_set_errhandler")
  TUTTI_SYMBOL(comm_free, "Comm_free")
  TUTTI_SYMBOL(group_incl, "Group_incl")
  TUTTI_SYMBOL(group_free, "Group_free")
  TUTTI_SYMBOL(barrier, "Barrier")
  TUTTI_SYMBOL(bcast, "Bcast")
  TUTTI_SYMBOL(alltoallv, "Alltoallv")
  TUTTI_SYMBOL(isend, "Isend")
  TUTTI_SYMBOL(irecv, "Irecv")
  TUTTI_SYMBOL(test, "Test")
  TUTTI_SYMBOL(get_count, "Get_count")
  TUTTI_SYMBOL(cancel, "Cancel")
  TUTTI_SYMBOL(request_free, "Request_free")
#undef TUTTI_SYMBOL

  bool is_finalized() const {
    int ended = 0;
    finalized.attempt(&ended);
    return ended != 0;
  }

  void prepare_to_disconnect() const {
    int rank = 0;
    int size = 0;
    comm_rank.attempt(world, &rank);
    comm_size.attempt(world, &size);
    use_connections_both_ways(rank, size, [&](const void* from, void* to, const int* counts, const int* offsets) {
      alltoallv.attempt(from, counts, offsets, byte, to, counts, offsets, byte, world);
    });
    pause_before_disconnecting([&] { barrier.attempt(world); });
  }
};

/// A message is split into parts of `most_message_bytes`, and a last part that is shorter and may be empty.
class SiteMpi::MpiTransport final : public Transport {
 public:
  MpiTransport(const Abi& abi, std::shared_ptr<Handle> comm) : abi_(abi), comm_(std::move(comm)) {}
  ~MpiTransport() override { abandon(); }  // NOLINT(bugprone-exception-escape): this transport can cancel

  void send(const Transfer& transfer) override { start(true, transfer); }
  void receive(const Transfer& transfer) override { start(false, transfer); }

  void poll(FunctionRef<void(const Completion&)> completed) override {
    for (Pending& pending : pending_) {
      const int code = test(pending);
      if (code == 0 && !pending.is_complete()) continue;
      const auto& [peer, tag, data, id, is_synchronous] = pending.transfer;
      const std::string failure = code == 0 ? ""
                                            : "a message " + std::string(pending.is_send ? "to" : "from") + " rank " +
                                                  std::to_string(peer) + " failed with MPI error " +
                                                  std::to_string(code) + "; check that the sizes match";
      free_requests(pending);
      const std::size_t bytes = pending.is_send ? data.size() : pending.received_bytes;
      completed({id, peer, bytes, bytes == data.size(), failure});
    }
    std::erase_if(pending_, std::mem_fn(&Pending::is_complete));
  }

  void cancel(FunctionRef<bool(int id)> is_selected) override {
    for (Pending& pending : pending_) {
      if (is_selected(pending.transfer.id)) free_requests(pending);
    }
    std::erase_if(pending_, std::mem_fn(&Pending::is_complete));
  }

  std::vector<int> pending_peers() const override {
    std::vector<int> peers(pending_.size());
    std::ranges::transform(pending_, peers.begin(), [](const Pending& pending) { return pending.transfer.peer; });
    return peers;
  }

 private:
  struct Pending {
    Transfer transfer;
    bool is_send;
    std::vector<Handle> full_parts;  ///< their requests; most messages have none
    Handle last_part = 0;
    std::size_t next = 0;  ///< the first part that has not completed
    std::size_t received_bytes = 0;

    Handle* request(std::size_t part) { return part < full_parts.size() ? &full_parts[part] : &last_part; }
    bool is_complete() const { return next > full_parts.size(); }
  };

  void start(bool is_send, const Transfer& transfer) {
    const auto& [peer, tag, data, id, is_synchronous] = transfer;
    if (peer == any_rank && data.size() >= most_message_bytes)
      throw Error("a receive from any rank takes less than 1 GiB over MPI; name the sender");
    Pending pending{transfer, is_send, std::vector<Handle>(data.size() / most_message_bytes)};
    for (std::size_t done = 0; done <= data.size(); done += most_message_bytes) {
      const auto bytes = static_cast<int>(std::min(data.size() - done, most_message_bytes));
      (is_send ? abi_.isend : abi_.irecv)(data.data() + done, bytes, abi_.byte,
                                          peer == any_rank ? abi_.any_source : peer, tag, *comm_,
                                          pending.request(done / most_message_bytes));
    }
    pending_.push_back(std::move(pending));
  }

  /// Tests the parts in order, up to the first that is incomplete or has failed. Returns the MPI's error code.
  int test(Pending& pending) const {
    for (StatusWords status{}; !pending.is_complete();) {
      int done = 0;
      const int code = abi_.test.attempt(pending.request(pending.next), &done, status.data());
      if (code != 0 || done != 0) ++pending.next;
      if (code != 0 || done == 0) return code;
      if (pending.is_send) continue;
      int bytes = 0;
      abi_.get_count(status.data(), abi_.byte, &bytes);
      pending.received_bytes += bytes;
      pending.transfer.peer = status[abi_.source_index];
    }
    return 0;
  }

  /// Gives up the parts that have not completed.
  void free_requests(Pending& pending) const {
    for (; !pending.is_complete(); ++pending.next) {
      if (abi_.is_finalized()) continue;
      if (!pending.is_send) abi_.cancel.attempt(pending.request(pending.next));
      abi_.request_free.attempt(pending.request(pending.next));
    }
  }

  const Abi& abi_;
  std::shared_ptr<Handle> comm_;
  std::vector<Pending> pending_;
};

SiteMpi& SiteMpi::open(const std::vector<std::string>& libraries) {
  const LoadedObject loaded = find_mpi_library();
  void* library = loaded ? dlopen(loaded.path(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  // An MPI's plug-ins look for its symbols in the global scope.
  for (auto name = libraries.begin(); library == nullptr && name != libraries.end(); ++name)
    library = dlopen(name->c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (library == nullptr)
    throw Error("found no MPI library among " + join(libraries, ", ") + "; add its folder to LD_LIBRARY_PATH");
  if (dlsym(library, "ompi_mpi_comm_world") == nullptr && dlsym(library, "MPIR_Dup_fn") == nullptr)
    throw Error("the MPI has neither Open MPI's ABI nor MPICH's");
  return *new SiteMpi(library);
}

SiteMpi::SiteMpi(void* library) : abi_(std::make_shared<Abi>(Abi{library})) {
  const Abi& abi = *abi_;
  int is_running = 0;
  int level = 0;
  abi.initialized(&is_running);
  if (abi.is_finalized()) throw Error("the program has already finalized its MPI");
  is_ours_ = is_running == 0;
  is_ours_ ? abi.init_thread(nullptr, nullptr, thread_multiple, &level) : abi.query_thread(&level);
  if (level < thread_multiple) throw Error("the MPI does not run with MPI_THREAD_MULTIPLE");
  abi.comm_dup(abi.world, &world_);
  abi.comm_set_errhandler(world_, abi.errors_return);
  abi.comm_rank(world_, &rank_);
  abi.comm_size(world_, &size_);
}

std::string SiteMpi::broadcast(std::string text) const {
  int length = static_cast<int>(text.size());
  abi_->bcast(&length, int{sizeof length}, abi_->byte, 0, world_);
  text.resize(length);
  abi_->bcast(text.data(), length, abi_->byte, 0, world_);
  return text;
}

std::function<std::unique_ptr<Transport>()> SiteMpi::connect(const std::vector<int>& members) const {
  const Abi& abi = *abi_;
  Handle job = 0;
  Handle group = 0;
  Handle comm = 0;
  abi.comm_group(world_, &job);
  abi.group_incl(job, static_cast<int>(members.size()), members.data(), &group);
  abi.comm_create_group(world_, group, 0, &comm);
  abi.comm_set_errhandler(comm, abi.errors_return);
  for (Handle* each : {&job, &group}) abi.group_free(each);
  const std::shared_ptr<Handle> shared(new Handle(comm), [&abi](Handle* unused) {
    if (!abi.is_finalized()) abi.comm_free.attempt(unused);
    delete unused;
  });
  return [&abi, shared] { return std::make_unique<MpiTransport>(abi, shared); };
}

void SiteMpi::close() {
  if (!std::exchange(is_ours_, false) || abi_->is_finalized()) return;
  if (!abi_->is_open_mpi) abi_->prepare_to_disconnect();
  abi_->finalize.attempt();
}

}  // namespace tutti::mpi
