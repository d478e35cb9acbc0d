#include "mpi/runtime/node_memory.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "memory/handover.hpp"
#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {

std::optional<Segment> share_on_nodes(NativeBootstrap& world, std::size_t (*bytes_for)(int ranks),
                                      const std::string& loss) {
  std::int64_t most_ranks = std::ssize(runtime->engine.node_map().job_ranks());
  world.maximize({&most_ranks, 1});
  std::optional<Handover> handover;
  std::optional<Segment> memory;
  try {
    memory.emplace(handover.emplace(world, bytes_for(static_cast<int>(most_ranks))).take_segment());
  } catch (const Error& error) {
    say(std::string(error.what()) + "; " + loss);
  }
  std::int64_t any_failed = !memory;
  world.maximize({&any_failed, 1});
  handover.reset();
  if (any_failed != 0) return std::nullopt;
  memory->close_descriptor();
  return memory;
}

}  // namespace tutti::mpi
