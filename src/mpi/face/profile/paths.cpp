#include "mpi/face/profile/paths.hpp"

#include "coll/select/algorithms.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti::mpi {

void Path::name_in(profile::Entry& entry) const {
  const auto name = [&](std::string_view algorithm, std::string_view reason = "") {
    entry.algorithm = algorithm;
    entry.reason = reason;
  };
  entry.between_nodes = kind == Kind::between_nodes;
  switch (kind) {
    case Kind::unknown:
      return;
    case Kind::on_node:
      return name(algorithm_table()[index].algorithm->name);
    case Kind::between_nodes:
      return name(hier_algorithm_names()[index]);
    case Kind::refused:
      return name("host", refusal_texts[index]);
    case Kind::nbc_engine:
      return name("board");
    case Kind::over_ipc:
      return name("ipc");
    case Kind::compressed:
      return name("compressed");
    case Kind::rendezvous:
      return name("courier");
    case Kind::either:
      return name("as sent");
    case Kind::without_p2p:
      return name("host", "p2p is off");
    case Kind::not_consigned:
      return name("host", "under 2 KiB, to another node, or no room left");
    case Kind::never_consigned:
      return name("host", "synchronous, buffered or ready send");
  }
}

}  // namespace tutti::mpi
