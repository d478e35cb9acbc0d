#include "gloo_wire.hpp"

#include <atomic>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "group/store.hpp"
#include "group/queue.hpp"

// Gloo says that a message has ended only to a thread that blocks on it. So each strand has a thread that does.

namespace tutti::python {
namespace {

/// The group keeps the time itself, and a wait that Gloo ends closes all its connections.
constexpr auto without_end = std::chrono::hours(24 * 365);

class GlooTransfer final : public Transfer {
 public:
  GlooTransfer(c10::intrusive_ptr<c10d::Work> work, int other, JobQueue& strand)
      : Transfer(other), outcome_(std::make_shared<Outcome>(std::move(work), other)) {
    strand.submit({[outcome = outcome_] { outcome->await(); }}, false);
  }

  ~GlooTransfer() override {
    if (!outcome_->is_over) outcome_->work->abort();
  }

  bool is_done() override {
    if (!outcome_->is_over) return false;
    if (!outcome_->failure.empty()) throw_lost(peer, outcome_->failure);
    peer = outcome_->peer;
    return true;
  }

  [[noreturn]] static void throw_lost(int rank, const std::string& detail) {
    throw Error((rank == any_rank ? "a rank" : name_ranks({rank})) + " has died or cannot be reached (" +
                detail.substr(0, detail.find_first_of('\n')) + ')');
  }

 private:
  struct Outcome {
    Outcome(c10::intrusive_ptr<c10d::Work> started, int other) : work(std::move(started)), peer(other) {}

    c10::intrusive_ptr<c10d::Work> work;
    int peer;
    std::string failure;
    std::atomic<bool> is_over = false;

    void await() {
      try {
        if (work->wait(without_end) && peer == any_rank) peer = work->sourceRank();
      } catch (const std::exception& error) {
        failure = error.what();
      }
      is_over = true;
    }
  };

  std::shared_ptr<Outcome> outcome_;
};

class GlooWire final : public Wire {
 public:
  explicit GlooWire(c10::intrusive_ptr<c10d::Backend> gloo) : gloo_(std::move(gloo)) {}

  ~GlooWire() override {
    for (auto& [number, strand] : strands_) strand.queue->close();
  }

  std::string_view name() const override { return "gloo"; }

  /// Two threads stand between a caller and each socket, so a message costs far more than over an MPI.
  void describe_to(Tuning& tuning) const override {
    std::erase_if(tuning.teams, [](const TunedTeam& team) { return team.shape.nodes > 1; });
    Level& network = tuning.model[Tier::network] = {};
    network[Term::latency].add(0, 100e-6);
    network[Term::overhead].add(0, 30e-6);
    network[Term::gap].add(0, 0);
    network[Term::gap].add(1e9, 1);
  }

  std::shared_ptr<Transfer> start(const Parcel& parcel) override {
    // Gloo takes a null pointer for a mistake, even of no bytes.
    static std::byte nothing;
    std::vector tensors = {
        at::from_blob(parcel.data.empty() ? &nothing : parcel.data.data(), {std::ssize(parcel.data)}, at::kByte)};
    c10::intrusive_ptr<c10d::Work> work;
    try {
      work = parcel.is_sent            ? gloo_->send(tensors, parcel.peer, parcel.tag)
             : parcel.peer == any_rank ? gloo_->recvAnysource(tensors, parcel.tag)
                                       : gloo_->recv(tensors, parcel.peer, parcel.tag);
    } catch (const std::exception& error) {
      GlooTransfer::throw_lost(parcel.peer, error.what());
    }
    const std::scoped_lock lock(mutex_);
    // A message without a strand takes one of the negative numbers that is idle.
    int number = parcel.strand;
    while (number < 0 && !strands_[number].latest.expired()) --number;
    Strand& strand = strands_[number];
    auto transfer = std::make_shared<GlooTransfer>(std::move(work), parcel.peer, *strand.queue);
    strand.latest = transfer;
    return transfer;
  }

 private:
  struct Strand {
    std::shared_ptr<JobQueue> queue = std::make_shared<JobQueue>();
    std::weak_ptr<Transfer> latest;
  };

  c10::intrusive_ptr<c10d::Backend> gloo_;
  std::mutex mutex_;
  std::map<int, Strand> strands_;
};

}  // namespace

std::unique_ptr<Wire> make_gloo_wire(c10::intrusive_ptr<c10d::Backend> gloo) {
  return std::make_unique<GlooWire>(std::move(gloo));
}

}  // namespace tutti::python
