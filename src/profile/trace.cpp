#include "profile/trace.hpp"

#include <algorithm>

#include "profile/file.hpp"

namespace tutti::profile {
namespace {

/// The file then has up to about 100 MB.
constexpr std::size_t most_calls_of_job = 1 << 19;
constexpr std::size_t least_calls_of_thread = 8;

std::string microseconds(std::int64_t nanoseconds) {
  nanoseconds = std::max<std::int64_t>(nanoseconds, 0);
  return std::to_string(nanoseconds / 1000) + '.' + std::to_string(1000 + nanoseconds % 1000).substr(1);
}

}  // namespace

void TraceBuffer::set_threads(int threads) {
  most_calls_ = std::max(most_calls_of_job / threads, least_calls_of_thread);
  least_time_ = 0;
}

void TraceBuffer::thin_out() {
  const auto middle = calls_.begin() + std::ssize(calls_) / 2;
  std::ranges::nth_element(calls_, middle, std::greater{}, &Call::time);
  least_time_ = middle->time + 1;
  calls_.erase(middle, calls_.end());
}

std::size_t Trace::add_module(const Module& module) {
  const std::size_t index = std::ranges::find(modules, module.path, &Module::path) - modules.begin();
  if (index == modules.size()) modules.push_back(module);
  return index;
}

void Trace::absorb(const Trace& other) {
  std::vector<std::size_t> indices(other.modules.size());
  std::ranges::transform(other.modules, indices.begin(), [&](const Module& module) { return add_module(module); });
  for (const Call& call : other.calls) calls.emplace_back(call).module = indices[call.module];
}

std::string Trace::to_json(std::span<const std::string_view> functions, std::span<const std::string> hosts,
                           Locator locator) const {
  for (const Call& call : calls) locator.frames(modules[call.module].path.data(), call.offset);
  locator.look_up();
  std::string json =
      R"({"otherData":{"format":")" + std::string(trace_mark) + R"("},"displayTimeUnit":"ns","traceEvents":[)";
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    json += (rank == 0 ? "\n" : ",\n") + (R"({"ph":"M","name":"process_name","pid":)" + std::to_string(rank + 1)) +
            R"(,"args":{"name":)" + as_json_string("rank " + std::to_string(rank) + " on " + hosts[rank]) + "}}";
  }
  for (const Call& call : calls) {
    const std::string& place = locator.frames(modules[call.module].path.data(), call.offset).front().place;
    // Perfetto takes the numbers for those of processes and threads, which have to be unique and above 0.
    json += ",\n" + (R"({"ph":"X","name":")" + std::string(functions[call.function])) + R"(","pid":)" +
            std::to_string(call.rank + 1) + R"(,"tid":)" + std::to_string(call.thread * hosts.size() + call.rank + 1) +
            R"(,"ts":)" + microseconds(call.entry_nanoseconds) + R"(,"dur":)" + microseconds(call.nanoseconds) +
            R"(,"args":{"bytes":)" + std::to_string(call.bytes) + R"(,"site":)" +
            as_json_string(place.substr(place.rfind('/') + 1)) + "}}";
  }
  return json + "\n]}\n";
}

}  // namespace tutti::profile
