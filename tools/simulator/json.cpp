// docs/formats.md has the format. Fields may be added; any other change needs a new `format_version`.
#include "json.hpp"

#include "model/tuning_file.hpp"
#include "simulator/study.hpp"

namespace tutti::tools {

std::string to_json(const Forecasts& forecasts) {
  const Study& study = forecasts.study;
  const Hardware& hardware = study.hardware;
  Json document = json_document("tutti-simulate");
  document.update({{"nodes", hardware.nodes},
                   {"ranks_per_node", hardware.ranks_per_node},
                   {"bytes_per_second", hardware.link.bytes_per_second},
                   {"latency_seconds", hardware.link.latency_seconds},
                   {"overhead_seconds", hardware.costs.overhead_seconds}});
  if (const std::optional<double> correlation = forecasts.correlation(nullptr)) document["correlation"] = *correlation;
  for (std::size_t i = 0; i < study.networks.size(); ++i) {
    Json network = {{"name", study.networks[i].graph.title}, {"speed", forecasts.speed(i)}};
    if (const std::optional<Paths>& paths = forecasts.paths[i])
      network.update({{"mean_path_length", paths->mean}, {"diameter", paths->diameter}});
    network["cells"] = Json::array();
    for (const StudyRow& row : forecasts.rows) {
      const std::optional<Forecast>& one = row.by_network[i];
      if (!one) continue;
      network["cells"].push_back({{"workload", row.workload->name},
                                  {"bytes", row.workload->bytes},
                                  {"method", print_method(row.method, true)},
                                  {"algorithm", one->way},
                                  {"simulated_seconds", one->estimate.seconds},
                                  {"extrapolated", one->estimate.is_extrapolated}});
    }
    document["networks"].push_back(network);
  }
  return dumped(document);
}

}  // namespace tutti::tools
