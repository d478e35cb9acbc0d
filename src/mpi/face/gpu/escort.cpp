#include "mpi/face/gpu/escort.hpp"

#include "mpi/face/requests/completion.hpp"

namespace tutti::mpi {
namespace {

class StagedRequest final : public Escort {
 public:
  StagedRequest(Requests& requests, std::unique_ptr<Staging> staging, MPI_Request inner)
      : staging_(std::move(staging)), inner_(inner), is_hosts_(requests.find(inner) == nullptr) {
    if (is_hosts_) staging_->take_back_leeway();
  }
  StagedRequest(const StagedRequest&) = delete;
  StagedRequest& operator=(const StagedRequest&) = delete;

  ~StagedRequest() override {
    if (inner_ != host.null_request && runtime != nullptr) pass(calls::request_free, host.Request_free);
  }

  void prepare() override { staging_->prepare(); }

  void start(Outcome& outcome) override {
    try {
      staging_->fill();
    } catch (const std::exception& exception) {
      return outcome.fail(error_class_of(exception));
    }
    outcome.take(pass(calls::start, host.Start));
  }

  bool advance(Outcome& outcome) override {
    if (outcome.code != MPI_SUCCESS) return true;
    if (runtime == nullptr) return false;
    int is_done = 0;
    if (outcome.take(test_any_request(inner_, is_done, outcome.status)) && is_done == 0) return false;
    staging_->deliver(outcome.code, &outcome.status);
    return true;
  }

  int cancel() override { return inner_ != host.null_request ? pass(calls::cancel, host.Cancel) : MPI_SUCCESS; }

  void abandon() override {
    if (is_hosts_) HostRequest::discard(inner_);
  }

 private:
  int pass(int (*to_tutti)(MPI_Request*), int (*to_host)(MPI_Request*)) {
    const int code = to_tutti(&inner_);
    return code != declined ? code : to_host(&inner_);
  }

  std::unique_ptr<Staging> staging_;
  MPI_Request inner_;
  bool is_hosts_;
};

}  // namespace

void escort_request(const Buffers& buffers, std::unique_ptr<Staging> staging) {
  Requests& requests = runtime->requests;
  const Requests::Turn turn(requests);
  Request& request = requests.take(buffers.comm());
  const MPI_Request inner = buffers.operands.swap_request(buffers.result_at(), requests.lend(request));
  request.escort = std::make_unique<StagedRequest>(requests, std::move(staging), inner);
  request.is_persistent = buffers.signature.mode == Mode::persistent;
  if (!request.is_persistent) requests.activate(request);
}

}  // namespace tutti::mpi
