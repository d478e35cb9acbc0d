// The extension module behind the package. _native.pyi describes it.
#include <pybind11/chrono.h>
#include <pybind11/functional.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "backend.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/tuned.hpp"
#include "gloo_transport.hpp"
#include "model/site_settings.hpp"
#include "mpi/wire/site_mpi.hpp"
#include "tensor_heap.hpp"
#include "torch_store.hpp"

namespace tutti::python {
namespace {

namespace py = pybind11;

using BackendPointer = c10::intrusive_ptr<c10d::Backend>;

/// The ways to connect a group that spans nodes. Each is called on all its ranks, or on none.
struct Connectors {
  std::function<mpi::SiteMpi*()> open_mpi;  ///< returns null if this rank cannot use an MPI
  std::function<BackendPointer()> make_gloo;
};

/// Used with the GIL held, and never destroyed.
auto& live_backends = *new std::vector<c10::weak_intrusive_ptr<Backend>>;

Group::Network connect(Bootstrap& ranks, Tuning& tuning, const Connectors& connectors) {
  const mpi::SiteMpi* site = connectors.open_mpi();
  const std::vector<int> members = ranks.allgather(site != nullptr ? site->rank() : -1);
  if (std::ranges::count(members, -1) == 0) return {"mpi", site->connect(members)};
  tune_for_gloo(tuning);
  return {"gloo", [gloo = connectors.make_gloo()] { return make_gloo_transport(gloo); }};
}

BackendPointer create_backend(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size, Timeout timeout,
                              std::function<mpi::SiteMpi*()> open_mpi, std::function<BackendPointer()> make_gloo) {
  const Connectors connectors{std::move(open_mpi), std::move(make_gloo)};
  Group::Setup setup{std::make_unique<TorchStore>(store), rank, size, timeout};
  setup.settings = inherited_settings();
  check_settings(setup.settings);
  setup.tuning = load_tuning(setup.settings);
  if (const std::string warning = warning_about(setup.tuning, setup.settings);
      !warning.empty() && rank == 0 && live_backends.empty())
    say(warning);
  setup.heap = tensor_heap(setup.settings);
  setup.connect = [&](Bootstrap& ranks, Tuning& tuning) { return connect(ranks, tuning, connectors); };
  c10::intrusive_ptr<Backend> backend;
  {
    const py::gil_scoped_release released;
    backend = c10::make_intrusive<Backend>(std::make_shared<Group>(std::move(setup)), timeout);
  }
  std::erase_if(live_backends, [](const auto& weak) { return weak.expired(); });
  live_backends.emplace_back(backend);
  return backend;
}

/// Fails all pending calls and ends all threads, before the interpreter exits.
void close_backends() {
  const auto backends = std::exchange(live_backends, {});
  const py::gil_scoped_release released;
  for (const auto& weak : backends) {
    if (const c10::intrusive_ptr<Backend> backend = weak.lock()) {
      backend->abort();
      backend->shutdown();
    }
  }
}

mpi::SiteMpi& open_site_mpi(const std::vector<std::string>& libraries) {
  mpi::SiteMpi& site = mpi::SiteMpi::open(libraries);
  // MPI_Finalize waits for all ranks, so after a failure it is skipped and the launcher ends them.
  static const pid_t process = getpid();
  const auto close = [](int status, void* opened) {
    if (status == 0 && !Work::any_has_failed && getpid() == process) static_cast<mpi::SiteMpi*>(opened)->close();
  };
  on_exit(close, &site);
  return site;
}

using Description = std::tuple<int, std::string, std::map<std::pair<std::string, std::string>, std::uint64_t>>;

Description describe_backend(const BackendPointer& any) {
  auto* backend = dynamic_cast<Backend*>(any.get());
  TORCH_CHECK_VALUE(backend != nullptr, "the group's backend is ", any->getBackendName(), ", not tutti");
  Description description;
  backend->inspect([&](const Group& group) {
    auto& [nodes, transport, calls] = description;
    nodes = group.nodes();
    transport = group.transport_name();
    for (const auto& [path, count] : group.calls())
      calls[{std::string(name_of(path.first)), std::string(path.second)}] = count;
  });
  return description;
}

}  // namespace

/// It is here because Python makes each group.
BackendPointer Backend::split(const c10::intrusive_ptr<c10d::Store>& store, const std::vector<int>& ranks,
                              const c10::intrusive_ptr<Options>& options) {
  for (const int rank : ranks) rank_in_group(rank, "rank of a split");
  const auto own = std::ranges::find(ranks, rank_);
  if (own == ranks.end()) return nullptr;
  const py::gil_scoped_acquire acquired;
  const py::object create = py::module_::import("tutti._backend").attr("create");
  return create(store, own - ranks.begin(), ranks.size(), options->timeout).cast<BackendPointer>();
}

}  // namespace tutti::python

PYBIND11_MODULE(_native, module) {
  using namespace tutti::python;
  using tutti::mpi::SiteMpi;
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::register_local_exception_translator(
      [](std::exception_ptr failure) {  // NOLINT(performance-unnecessary-value-param)
        try {
          std::rethrow_exception(std::move(failure));
        } catch (const tutti::Error& error) {
          py::set_error(py::module_::import("torch.distributed").attr("DistBackendError"),
                        ("tutti: " + std::string(error.what())).c_str());
        }
      });
  py::class_<SiteMpi, std::unique_ptr<SiteMpi, py::nodelete>>(module, "SiteMpi")
      .def_static("open", open_site_mpi, py::return_value_policy::reference, WithoutGil())
      .def_property_readonly("rank", &SiteMpi::rank)
      .def_property_readonly("size", &SiteMpi::size)
      .def("broadcast", &SiteMpi::broadcast, WithoutGil());
  module.def("name_ranks", tutti::name_ranks);
  module.def("create_backend", create_backend);
  module.def("close_backends", close_backends);
  module.def("describe_backend", describe_backend, WithoutGil());
}
