// The plug-in. It drives SimGrid's network model from the engine's own loop, without actors.
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/kernel/routing/NetPoint.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>

#include <cmath>
#include <cstdio>
#include <cstring>

#include "simulator/flows.hpp"

namespace tutti::tools {
namespace {

namespace routing = simgrid::kernel::routing;
namespace s4u = simgrid::s4u;
using simgrid::kernel::timer::Timer;

class RoutedByTutti : public routing::NetZoneImpl {
 public:
  explicit RoutedByTutti(Flows::Router router) : NetZoneImpl("network"), router_(router) {}

  std::vector<s4u::Link*> links;

 private:
  void get_local_route(const routing::NetPoint* from, const routing::NetPoint* to, routing::Route* route,
                       double* latency) override {
    router_(static_cast<int>(from->id()), static_cast<int>(to->id()), [&](int link) {
      route->link_list_.push_back(links[link]->get_impl());
      if (latency != nullptr) *latency += links[link]->get_latency();
    });
  }

  Flows::Router router_;
};

[[noreturn]] void fail(const char* cause) {
  std::fprintf(stderr, "%s\n", cause);
  std::_Exit(1);
}

class SimGridFlows final : public Flows {
 public:
  SimGridFlows() {
    xbt_log_control_set("root.threshold:error root.fmt:%m%n");
    // Plain max-min sharing. The default model has the slow start, windows and bias of TCP over long distances.
    for (const char* setting :
         {"network/model:CM02", "network/latency-factor:0", "network/TCP-gamma:1e18", "network/crosstraffic:0"})
      s4u::Engine::set_config(setting);
    s4u::Activity::on_completion_cb([this](const s4u::Activity& activity) {
      if (activity.get_state() != s4u::Activity::State::FINISHED) fail("a link or host is down");
      // SimGrid is not done with the flow yet, so it cannot start again from here.
      if (ended_.empty()) Timer::set(now(), [this] { tell_of_ends(); });
      ended_.push_back(static_cast<int>(reinterpret_cast<std::intptr_t>(activity.get_data<void>())));
    });
    // After a timer the engine looks for more, before it shares the links out anew.
    s4u::Engine::on_time_advance_cb([this](double) { Timer::set(now(), [] {}); });
  }

  void build(int nodes, int links, Path each_link, Router router) override {
    auto* zone = new RoutedByTutti(router);  // the engine owns it
    for (int node = 0; node < nodes; ++node)
      hosts_.push_back(zone->get_iface()->create_host(std::to_string(node), 1.0));
    for (int link = 0; link < links; ++link) {
      zone->links.push_back(zone->get_iface()
                                ->create_link(std::to_string(link), each_link.bytes_per_second)
                                ->set_latency(each_link.latency_seconds));
    }
    engine_.seal_platform();
  }

  int load(const char* platform_path) override try {
    engine_.load_platform(platform_path);
    engine_.seal_platform();
    hosts_ = engine_.get_all_hosts();
    std::ranges::sort(
        hosts_, [](s4u::Host* one, s4u::Host* other) { return strverscmp(one->get_cname(), other->get_cname()) < 0; });
    return static_cast<int>(hosts_.size());
  } catch (const std::exception& error) {
    fail(error.what());
  }

  Path path(int from, int to) override try {
    Path found{0, HUGE_VAL};
    std::vector<s4u::Link*> links;
    hosts_[from]->route_to(hosts_[to], links, &found.latency_seconds);
    if (links.empty())
      fail(("no link leads from " + hosts_[from]->get_name() + " to " + hosts_[to]->get_name()).c_str());
    for (const s4u::Link* link : links)
      found.bytes_per_second = std::min(found.bytes_per_second, link->get_bandwidth());
    return found;
  } catch (const std::exception& error) {
    fail(error.what());
  }

  // A Comm is used again, since SimGrid keeps each new one in a list that it walks whenever any ends.
  void start(int flow, int from, int to, std::uint64_t bytes) override {
    for (const int host : {from, to}) {
      if (!hosts_[host]->is_on()) fail(("the host " + hosts_[host]->get_name() + " is down").c_str());
    }
    if (flow >= std::ssize(flows_)) flows_.resize(flow + 1);
    s4u::CommPtr& comm = flows_[flow];
    if (comm && comm->get_source() == hosts_[from] && comm->get_destination() == hosts_[to]) {
      comm->set_state(s4u::Activity::State::INITED);
      comm->set_payload_size(bytes)->start();
      return;
    }
    comm = s4u::Comm::sendto_init();
    comm->set_data(reinterpret_cast<void*>(static_cast<std::intptr_t>(flow)));
    comm->set_payload_size(bytes)->set_source(hosts_[from])->set_destination(hosts_[to]);
  }

  void set_alarm(double time) override {
    Timer::set(std::max(time, now()), [this] { listener_->on_alarm(); });
  }

  double now() override { return s4u::Engine::get_clock(); }

  void set_grain(double seconds) override { s4u::Engine::set_config("surf/precision", seconds); }

  void run(Listener& listener) override {
    listener_ = &listener;
    engine_.run();
  }

 private:
  void tell_of_ends() {
    for (const int flow : ended_) listener_->on_end(flow);
    ended_.clear();
  }

  s4u::Engine engine_{"tutti"};
  std::vector<s4u::Host*> hosts_;
  std::vector<s4u::CommPtr> flows_;
  std::vector<int> ended_;
  Listener* listener_ = nullptr;
};

}  // namespace

[[gnu::visibility("default")]] Flows* tutti_flows() { return new SimGridFlows; }

}  // namespace tutti::tools
