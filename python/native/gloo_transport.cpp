#include "gloo_transport.hpp"

#include <atomic>
#include <map>

#include "base/text.hpp"
#include "group/queue.hpp"

namespace tutti::python {
namespace {

/// The group enforces timeouts itself, because a wait that times out in Gloo closes all of Gloo's connections.
constexpr auto no_timeout = std::chrono::hours(24 * 365);

std::string lost_rank_text(int rank, const std::string& detail) {
  return (rank == any_rank ? "a rank" : name_ranks({rank})) + " has died or cannot be reached (" +
         detail.substr(0, detail.find_first_of('\n')) + ')';
}

/// Gloo reports a completion only to a thread that blocks on it. So each transfer id has a thread, which waits for the
/// transfers with that id in turn.
class GlooTransport final : public Transport {
 public:
  explicit GlooTransport(c10::intrusive_ptr<c10d::Backend> gloo) : gloo_(std::move(gloo)) {}

  ~GlooTransport() override {  // NOLINT(bugprone-exception-escape): this transport can cancel
    abandon();
    for (const auto& [id, thread] : threads_) thread->close();
  }

  void send(const Transfer& transfer) override { start(true, transfer); }
  void receive(const Transfer& transfer) override { start(false, transfer); }

  void poll(FunctionRef<void(const Completion&)> completed) override {
    std::erase_if(pending_, [&](const auto& request) {
      if (!request->is_complete) return false;
      // Gloo does not tell a message's length.
      completed({request->transfer.id, request->source, request->transfer.data.size(), true, request->failure});
      return true;
    });
  }

  void cancel(FunctionRef<bool(int id)> is_selected) override {
    std::erase_if(pending_, [&](const auto& request) {
      if (is_selected(request->transfer.id) && !request->is_complete) request->work->abort();
      return is_selected(request->transfer.id);
    });
  }

  std::vector<int> pending_peers() const override {
    std::vector<int> peers(pending_.size());
    std::ranges::transform(pending_, peers.begin(), [](const auto& request) { return request->transfer.peer; });
    return peers;
  }

 private:
  struct Request {
    explicit Request(const Transfer& started) : transfer(started) {}

    Transfer transfer;
    c10::intrusive_ptr<c10d::Work> work;
    // The waiting thread writes these.
    int source = transfer.peer;
    std::string failure;
    std::atomic<bool> is_complete = false;

    void wait() {
      try {
        if (work->wait(no_timeout) && source == any_rank) source = work->sourceRank();
      } catch (const std::exception& error) {
        failure = lost_rank_text(transfer.peer, error.what());
      }
      is_complete = true;
    }
  };

  void start(bool is_send, const Transfer& transfer) {
    // Gloo rejects a null pointer even for an empty message.
    static std::byte nothing;
    const std::span<std::byte> data = transfer.data;
    std::vector tensors = {at::from_blob(data.empty() ? &nothing : data.data(), {std::ssize(data)}, at::kByte)};
    const auto request = std::make_shared<Request>(transfer);
    try {
      request->work = is_send                     ? gloo_->send(tensors, transfer.peer, transfer.tag)
                      : transfer.peer == any_rank ? gloo_->recvAnysource(tensors, transfer.tag)
                                                  : gloo_->recv(tensors, transfer.peer, transfer.tag);
    } catch (const std::exception& error) {
      throw Error(lost_rank_text(transfer.peer, error.what()));
    }
    std::shared_ptr<JobQueue>& thread = threads_[transfer.id];
    if (!thread) thread = std::make_shared<JobQueue>();
    thread->submit({[request] { request->wait(); }}, false);
    pending_.push_back(request);
  }

  c10::intrusive_ptr<c10d::Backend> gloo_;
  std::map<int, std::shared_ptr<JobQueue>> threads_;  ///< by transfer id
  std::vector<std::shared_ptr<Request>> pending_;
};

}  // namespace

std::unique_ptr<Transport> make_gloo_transport(c10::intrusive_ptr<c10d::Backend> gloo) {
  return std::make_unique<GlooTransport>(std::move(gloo));
}

/// Two threads stand between a caller and each socket, so a message costs far more than over an MPI.
void tune_for_gloo(Tuning& tuning) {
  std::erase_if(tuning.teams, [](const TunedTeam& team) { return team.shape.nodes > 1; });
  Level& network = tuning.model[Tier::network] = {};
  network[Term::latency].add(0, 100e-6);
  network[Term::overhead].add(0, 30e-6);
  network[Term::gap].add(0, 0);
  network[Term::gap].add(1e9, 1);
}

}  // namespace tutti::python
