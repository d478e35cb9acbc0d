#include "gpu/wiring.hpp"

namespace tutti::gpu {

Link Wiring::best() const {
  Link found = Link::pcie;
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      if (between(from, to) != Link::same) found = std::max(found, between(from, to));
    }
  }
  return found;
}

std::vector<Wiring::Group> Wiring::groups() const {
  const Link wanted = best();
  std::vector<Group> all = {{0, 1}};
  for (int rank = 1; rank < ranks; ++rank) {
    bool fits = true;
    for (int member = all.back().first; member < rank; ++member) fits &= between(member, rank) >= wanted;
    if (!fits) all.push_back({rank, rank});
    ++all.back().end;
  }
  return all;
}

}  // namespace tutti::gpu
