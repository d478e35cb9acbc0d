#pragma once

#include <new>
#include <utility>
#include <vector>

#include "p2p/record.hpp"

namespace tutti::p2p {

/// The links of an item in KeyedQueues.
template <class Item>
struct Keyed {
  Envelope envelope;
  Item* next_alike = nullptr;  ///< with the same envelope
  // Only in the first item of a queue.
  Item* last_alike = nullptr;
  Item* next_key = nullptr;  ///< in the same bin
};

/// A hash table with a first-in, first-out queue for each envelope. A search skips whole queues, so it takes no longer
/// for many items with one envelope. It does not own the items.
template <class Item>
class KeyedQueues {
 public:
  /// The link to the first item with this envelope, or else the null link at the end of its bin.
  [[gnu::always_inline]] Item*& find(Envelope envelope) {
    Item** link = &bins_[envelope.hash() >> shift_];
    while (*link != nullptr && (*link)->envelope != envelope) link = &(*link)->next_key;
    return *link;
  }

  [[gnu::always_inline]] void push(Item& item) {
    item.next_alike = nullptr;
    if (Item*& first = find(item.envelope); first != nullptr) {
      first->last_alike = first->last_alike->next_alike = &item;
    } else {
      item.next_key = nullptr;
      first = item.last_alike = &item;
      if (--spare_keys_ == 0) [[unlikely]]
        grow();
    }
  }

  /// Removes the item to which `find` has led.
  [[gnu::always_inline]] Item& pop(Item*& link) {
    Item& first = *link;
    if (Item* second = first.next_alike) {
      second->last_alike = first.last_alike;
      second->next_key = first.next_key;
      link = second;
    } else {
      link = first.next_key;
      ++spare_keys_;
    }
    return first;
  }

  void remove(Item& item) {
    Item*& first = find(item.envelope);
    if (first == &item) return void(pop(first));
    Item* before = first;
    while (before->next_alike != &item) before = before->next_alike;
    before->next_alike = item.next_alike;
    if (first->last_alike == &item) first->last_alike = before;
  }

  /// In no particular order.
  std::vector<Item*> items() const {
    std::vector<Item*> all;
    for (Item* first : bins_) {
      for (; first != nullptr; first = first->next_key) {
        for (Item* item = first; item != nullptr; item = item->next_alike) all.push_back(item);
      }
    }
    return all;
  }

 private:
  static constexpr int first_bits = 8;

  /// Without the memory for more bins, the old ones only grow longer.
  [[gnu::noinline]] void grow() try {
    spare_keys_ = bins_.size() / 2;
    const std::vector<Item*> old = std::exchange(bins_, std::vector<Item*>(2 * bins_.size()));
    --shift_;
    for (Item* first : old) {
      while (first != nullptr) first = std::exchange((find(first->envelope) = first)->next_key, nullptr);
    }
  } catch (const std::bad_alloc&) {
  }

  std::vector<Item*> bins_ = std::vector<Item*>(1U << first_bits);
  int shift_ = 64 - first_bits;
  std::size_t spare_keys_ = bins_.size() / 2;  ///< until there are half as many as bins
};

}  // namespace tutti::p2p
