// `tutti demo`: times the example program without and with Tutti.
#include "commands.hpp"
#include "installation.hpp"
#include "launch/launcher.hpp"
#include "process.hpp"

namespace tutti::tools {

void demo() {
  const Family family = default_family();
  require_binding(family);
  const std::filesystem::path example = example_path(family);
  become({.words = {demo_script_path(), command_path(), choose_launcher(inspect(example)).path, example}});
}

}  // namespace tutti::tools
