#include "coll/fingerprint.hpp"

#include "base/text.hpp"

namespace tutti {

std::uint32_t Fingerprint::hash(std::uint32_t classes) const {
  constexpr std::uint32_t root_step = operator_count + 1;
  static_assert(root_step % 2 == 1);
  return (collective_code() + ((root() * root_step + op()) << collective_bits)) % classes;
}

std::string Fingerprint::describe() const {
  if (collective_code() == 0) return "a constructor or a neighbourhood collective";
  const auto collective = static_cast<Collective>(collective_code() - 1);
  std::vector<std::string> arguments;
  if (has_root(collective)) arguments.push_back("root " + std::to_string(root()));
  if (is_reduction(collective))
    arguments.emplace_back(op() < operator_count ? operator_names[op()] : "a user operator");
  const std::string_view name = name_of(collective);
  return to_upper(name.substr(0, 1)).append(name.substr(1)) +
         (arguments.empty() ? "" : " (" + join(arguments, ", ") + ")");
}

Mismatch::Mismatch(Side own, Side other, bool is_nonblocking)
    : Error(std::string(is_nonblocking ? "nonblocking " : "") + "collectives do not match: rank " +
                std::to_string(own.rank) + " called " + own.call.describe() + " where rank " +
                std::to_string(other.rank) + " called " + other.call.describe() + "; run with --check to see the lines",
            Result::mismatch) {}

}  // namespace tutti
