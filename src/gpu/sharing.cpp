#include "gpu/sharing.hpp"

#include <algorithm>

#include "base/random_key.hpp"

namespace tutti::gpu {
namespace {

/// The most allocations of one context that stay exported.
constexpr std::size_t most_shared = 256;

/// Moves the entry with this id to the front, if there is one.
template <class Entry>
bool bring_forward(std::list<Entry>& entries, std::uint64_t id) {
  const auto found = std::ranges::find(entries, id, &Entry::id);
  if (found == entries.end()) return false;
  entries.splice(entries.begin(), entries, found);
  return true;
}

}  // namespace

Offers::Offers(Driver& driver, Queue& queue) : driver_(driver), queue_(queue) { owner_ = random_key(); }

std::optional<Offer> Offers::offer(const Allocation& allocation) {
  if (!allocation.is_shareable) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  // The driver does not report when an allocation is freed. The memory stays taken until all peers have closed it, and
  // until then they cannot open a new allocation at the same address. So a new offer checks whether each earlier one
  // has been freed, and a repeated offer checks one.
  const auto is_gone = [&](const Entry& old) {
    Allocation now;
    return !driver_.locate(old.base, now) || now.id != old.id;
  };
  const std::size_t before = entries_.size();
  if (bring_forward(entries_, allocation.id)) {
    const auto next = std::next(entries_.begin(), static_cast<std::ptrdiff_t>(++last_checked_ % before));
    if (next != entries_.begin() && is_gone(*next)) entries_.erase(next);
    generation_ += entries_.size() < before;
  } else {
    Entry entry{allocation.id, allocation.base};
    if (!queue_.share(allocation.base, entry.handle)) return std::nullopt;
    std::erase_if(entries_, is_gone);
    if (entries_.size() == most_shared) entries_.resize(most_shared / 2);
    generation_ += entries_.size() < before;
    entries_.push_front(entry);
  }
  return Offer{entries_.front().handle, owner_, allocation.id, generation_};
}

View Views::open(const Offer& offer) {
  const std::scoped_lock lock(mutex_);
  Owner& owner = owners_[offer.owner];
  const auto close_idle = [&] {
    std::erase_if(owner.entries,
                  [&](const Entry& entry) { return entry.id != offer.id && entry.view.use_count() == 1; });
  };
  if (offer.generation > owner.generation) close_idle();
  owner.generation = std::max(owner.generation, offer.generation);
  if (bring_forward(owner.entries, offer.id)) return owner.entries.front().view;

  Address base = queue_.open(offer.handle);
  if (base == 0 && !owner.entries.empty()) {
    close_idle();
    base = queue_.open(offer.handle);
  }
  if (base == 0) return nullptr;
  ++counts_.opened;
  View view(new Address(base), [this](const Address* own) {
    queue_.close(*own);
    delete own;
  });
  if (!offer.is_fleeting) owner.entries.push_front({offer.id, view});
  return view;
}

}  // namespace tutti::gpu
