#include "mpi/runtime/job_settings.hpp"

#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <vector>

#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/tuned.hpp"
#include "model/links_file.hpp"
#include "model/site_settings.hpp"
#include "model/tuning_file.hpp"
#include "native/gpu_awareness.hpp"

// A digest is the same on all ranks if its maximum mirrors that of its negative.

namespace tutti::mpi {
namespace {

constexpr std::int64_t data_representation =
    std::numeric_limits<long double>::digits * 2 + (std::endian::native == std::endian::little ? 0 : 1);

std::int64_t digest_of(const std::string& text) {
  return static_cast<std::int64_t>(std::hash<std::string>{}(text) >> 1);
}

std::string shared_text(const Setting& setting, const Settings& values, const std::string& links) {
  if (setting.name == "links_file") return links;
  return setting.same_on_all_ranks ? setting.print(values) + '\n' : "";
}

std::string name_difference(NativeBootstrap& world, const Settings& values, const std::string& links) {
  std::vector<std::int64_t> digests;
  for (const Setting& setting : setting_table()) {
    const std::int64_t digest = digest_of(shared_text(setting, values, links));
    digests.insert(digests.end(), {digest, -digest});
  }
  world.maximize(digests);
  std::size_t index = 0;
  while (index + 1 < setting_table().size() && digests[2 * index] == -digests[2 * index + 1]) ++index;
  return setting_table()[index].variable();
}

}  // namespace

JobSettings::JobSettings() {
  try {
    values = inherited_settings();
    if (!values.enable) return;
    check_settings(values);
    if (values.links_file != "none") links_text = LinksFile::read(values.links_file).print();
    if (const std::optional<std::string> path = tuning_path(values)) {
      tuning = read_tuning(*path);
      has_own_tuning = !path->starts_with(site_folder().string() + '/');
    }
    tuning.narrow_to(mpi_name(library_version().c_str()));
  } catch (const Error& error) {
    fault = error.what();
    values.enable = !has_opted_out();
  }
}

bool JobSettings::agree(NativeBootstrap& world, bool has_joined_node, bool has_cuda_plug_in) {
  std::string text;
  for (const Setting& setting : setting_table()) text += shared_text(setting, values, links_text);
  const std::int64_t priority = world.size() - world.rank();
  const std::int64_t own_tuning = digest_of(print_tuning(tuning, false));
  const bool touches_buffers = values.enable && (values.collectives || values.p2p || values.compresses_messages);
  const std::string gpu_memory = touches_buffers ? unrecognised_gpu_memory(values, has_cuda_plug_in) : "";
  if (world.size() > 1) fabric = find_fabric();
  const bool is_aware = has_cuda_plug_in && mpi_takes_cuda(values);
  std::array<std::int64_t, 18> facts = {digest_of(text),
                                        -digest_of(text),
                                        fault.empty() ? 0 : priority,
                                        values.summary,
                                        !has_joined_node,
                                        own_tuning,
                                        -own_tuning,
                                        gpu_memory.empty() ? 0 : priority,
                                        data_representation,
                                        -data_representation,
                                        !has_cuda_plug_in,
                                        is_aware,
                                        -fabric.rdma_gigabits,
                                        !values.enable,
                                        has_own_tuning,
                                        abi.is_standard,
                                        !abi.is_standard,
                                        abi.is_open_mpi};
  world.maximize(facts);
  const auto [digest, negative_digest, first_at_fault, any_summary, any_left_out, tuning_digest, negative_tuning_digest,
              first_with_gpu_memory, representation, negative_representation, any_without_gpus, any_aware,
              negative_gigabits, any_opts_out, any_with_own_tuning, any_on_standard_abi, any_on_other_abi,
              any_on_open_mpi] = facts;
  is_on_open_mpi = any_on_open_mpi != 0;

  if (any_opts_out != 0) return false;
  if (first_at_fault != 0) {
    if (first_at_fault == priority) say(fault + "; running without Tutti");
    return false;
  }
  if (representation != -negative_representation) {
    if (world.rank() == 0) say("the nodes represent numbers differently, and Tutti moves bytes; running without Tutti");
    return false;
  }
  // The bindings allow for different faults of the MPIs, in calls that all ranks must make alike.
  if (any_on_standard_abi != 0 && any_on_other_abi != 0) {
    if (world.rank() == 0)
      say("only some programs of the job use the standard ABI; link all alike; running without Tutti");
    return false;
  }
  if (digest != -negative_digest) {
    const std::string variable = name_difference(world, values, links_text);
    if (world.rank() == 0) say(variable + " differs between ranks; set it alike on all; running without Tutti");
    return false;
  }
  if (tuning_digest != -negative_tuning_digest) {
    tuning = {};
    // A site has a tuning for each kind of node, and a job may mix those.
    if (world.rank() == 0 && any_with_own_tuning != 0)
      say("the tuning file differs between ranks, or some lack it; give all the same; running untuned");
  }
  if (const std::string warning = world.rank() == 0 ? warning_about(tuning, values) : ""; !warning.empty())
    say(warning);
  if (first_with_gpu_memory == priority)
    say("the MPI takes " + gpu_memory +
        " buffers, which Tutti cannot tell from host memory here, so all calls stay with the MPI; if the program "
        "passes it none, use `--set gpu_aware=off`");
  if (first_with_gpu_memory != 0) values.collectives = values.p2p = values.compresses_messages = false;
  values.summary = any_summary != 0;
  if (any_left_out != 0) values.network = values.p2p = false;
  if (values.check && any_left_out != 0) {
    values.check = false;
    if (world.rank() == 0) say("a rank runs without Tutti, so nothing is checked");
  }
  if (values.is_profiled() && any_left_out != 0) {
    values.profile = values.trace = "none";
    if (world.rank() == 0) say("a rank runs without Tutti, so nothing is profiled");
  }
  fabric.rdma_gigabits = narrow<int>(-negative_gigabits);
  values.gpus = {any_without_gpus == 0, any_aware != 0, has_cuda_plug_in && !is_aware};
  // The checker has to see one path.
  if (values.check) values.race = false;
  return true;
}

}  // namespace tutti::mpi
