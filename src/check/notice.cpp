#include "check/notice.hpp"

#include "base/serialization.hpp"

namespace tutti::check {
namespace {

constexpr std::ptrdiff_t most_notices_of_a_kind = 4;

std::pair<std::string, std::uint64_t> code_of(const Notice::Call& call) {
  const Module module = call.rank.module_at(call.need.site.address);
  return {module.path.data(), module.offset_of_call(call.need.site.address)};
}

}  // namespace

void Notices::add(Notice notice) {
  const auto same = std::ranges::find_if(notices_, [&](const Notice& known) {
    return known.kind == notice.kind && std::ranges::equal(known.calls, notice.calls, {}, code_of, code_of);
  });
  if (same != notices_.end()) {
    same->cases += notice.cases;
  } else if (std::ranges::count(notices_, notice.kind, &Notice::kind) < most_notices_of_a_kind) {
    notices_.push_back(std::move(notice));
  }
}

void Notices::append_to(std::vector<std::byte>& message) const {
  append(message, notices_.size());
  for (const auto& [kind, calls, cases] : notices_) {
    append(message, kind, cases, calls.size());
    for (const auto& [rank, need] : calls) {
      rank.append_to(message);
      append(message, need);
    }
  }
}

void Notices::add_from(std::span<const std::byte>& message) {
  std::size_t count = 0;
  for (take(message, count); count > 0; --count) {
    Notice notice{};
    std::size_t calls = 0;
    for (take(message, notice.kind, notice.cases, calls); calls > 0; --calls)
      take(message, notice.calls.emplace_back(Notice::Call{Snapshot::take_from(message)}).need);
    add(std::move(notice));
  }
}

}  // namespace tutti::check
