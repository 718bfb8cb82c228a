// Groups items by a small integer key: a stable counting sort.
#pragma once

#include <ot/core/scalar.hpp>

namespace ot::detail {

/// The items with key k, below `keys`, end up from grouped[starts[k]] to just before grouped[starts[k + 1]].
template <class Item, std::invocable<const Item&> Key>
void group_by(const Buffer<Item>& items, Index keys, const Key& key, Buffer<Item>& grouped, IndexList& starts) {
  starts.assign(keys + 2, 0);
  for (const Item& item : items) ++starts[key(item) + 2];
  for (Index k = 2; k < starts.size(); ++k) starts[k] += starts[k - 1];
  grouped.resize(items.size());
  for (const Item& item : items) grouped[starts[key(item) + 1]++] = item;
  starts.pop_back();
}

}  // namespace ot::detail
