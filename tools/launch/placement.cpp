#include "launch/placement.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/cpus.hpp"
#include "launch/words.hpp"

namespace tutti::tools {
namespace {

using Flags = std::vector<std::string>;
using Names = std::initializer_list<const char*>;

bool any_set(Names variables) {
  return std::any_of(variables.begin(), variables.end(), [](const char* name) { return std::getenv(name) != nullptr; });
}

void set_default(Invocation& launch, const char* variable, const char* value) {
  if (!any_set({variable})) launch.variables.emplace_back(variable, value);
}

}  // namespace

void add_open_mpi_defaults(Invocation& launch, int ranks, const Flags& flags) {
  if (geteuid() == 0) {
    set_default(launch, "OMPI_ALLOW_RUN_AS_ROOT", "1");
    set_default(launch, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
  }
  // Merely allowing oversubscription turns binding off in version 5, so it is allowed only when needed.
  const bool user_decided = mentions(flags, {"oversubscribe"}) ||
                            mentions({environment("OMPI_MCA_rmaps_base_mapping_policy")}, {"oversubscribe"}) ||
                            any_set({"OMPI_MCA_rmaps_base_oversubscribe", "OMPI_MCA_rmaps_base_no_oversubscribe"});
  if (user_decided || has_host_list(flags) || ranks <= usable_cores()) return;
  set_default(launch, "OMPI_MCA_rmaps_base_oversubscribe", "1");                   // version 4
  set_default(launch, "PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");  // version 5
}

void bind_to_cores(Invocation& launch, int ranks, const Flags& flags) {
  const bool user_decided =
      mentions(flags, {"-bind", "-map-by", "hydra_binding"}) || any_set({"HYDRA_MAPPING", "HYDRA_CONFIG_FILE"});
  // Hydra counts cores from the machine's first, and would leave the CPUs that taskset gave.
  const bool confined = static_cast<long>(allowed_cpus().count()) < sysconf(_SC_NPROCESSORS_ONLN);
  if (user_decided || confined || has_host_list(flags) || ranks > usable_cores()) return;
  set_default(launch, "HYDRA_BINDING", "core");
}

bool has_host_list(const Flags& flags) {
  return mentions(flags, {"-host", "-machinefile", " -h ", " -f "}) ||
         any_set({"HYDRA_HOST_FILE", "OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile", "SLURM_JOB_ID",
                  "PBS_NODEFILE", "LSB_JOBID", "PE_HOSTFILE"});
}

}  // namespace tutti::tools
