#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "base/knobs.hpp"
#include "model/model.hpp"
#include "schedule/shape.hpp"

namespace tutti {

/// An algorithm for a call, with its parameters.
struct Method {
  std::string algorithm = "auto";  ///< or "host" for the MPI, or an algorithm's name
  Knobs knobs;

  bool is_default() const { return *this == Method{}; }
  bool is_host() const { return algorithm == "host"; }

  friend bool operator==(const Method&, const Method&) = default;
};

/// Use `method` for blocks from `from_bytes` up to, but without, `below_bytes`.
struct TunedRule {
  Collective collective = Collective::barrier;
  std::size_t from_bytes = 0;
  std::size_t below_bytes = SIZE_MAX;
  Method method;
  std::string remark;
  int line = 0;  ///< in its file; 0 if it comes from the model

  bool covers(Collective called, std::size_t bytes) const {
    return called == collective && bytes >= from_bytes && bytes < below_bytes;
  }
};

/// The communicators for which some rules were measured.
struct TeamShape {
  int ranks = 0;
  int nodes = 1;
  // Within a node only.
  bool oversubscribed = false;
  bool shared_heap = false;

  friend bool operator==(const TeamShape&, const TeamShape&) = default;
};

struct TunedTeam {
  TeamShape shape;
  std::string mpi;               ///< under which it was measured; empty stands for any
  std::vector<TunedRule> rules;  ///< no two overlap
  NetworkShape network_shape;
};

/// What a tuning file holds.
struct Tuning {
  std::string machine;  ///< as `machine_name` gave it; empty stands for any
  Model model;
  std::vector<TunedTeam> teams;

  /// The rules of the first team of this shape.
  std::span<const TunedRule> rules_for(const TeamShape& shape) const;

  /// Puts the teams measured under this MPI first, and those for any MPI next. From other MPIs' teams it drops the
  /// rules that leave calls to the MPI.
  void narrow_to(const std::string& mpi);

  /// Takes over what `newer` has measured, and keeps the rest.
  void update(const Tuning& newer);
};

/// The parts of `rule` that none of `others` covers.
std::vector<TunedRule> uncovered_parts(const TunedRule& rule, std::span<const TunedRule> others);

/// Sorts by collective and size.
void sort_rules(std::vector<TunedRule>& rules);

/// The processor and the number of its CPUs.
std::string machine_name();

/// Such as "openmpi-4.1.4", from the text of MPI_Get_library_version.
std::string mpi_name(std::string_view library_version);

}  // namespace tutti
