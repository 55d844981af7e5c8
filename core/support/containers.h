#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace sluice {

/// Applies `f`, which may be a pointer to a member, to each item in order.
template <class Range, class F>
auto map_to_vector(const Range& items, F f) {
  std::vector<std::decay_t<std::invoke_result_t<F&, decltype(*std::begin(items))>>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(f, item));
  return results;
}

/// The items for which `keeps` holds, in order.
template <class Range, class F>
auto filter_to_vector(const Range& items, F keeps) {
  std::vector<std::decay_t<decltype(*std::begin(items))>> kept;
  std::copy_if(std::begin(items), std::end(items), std::back_inserter(kept), keeps);
  return kept;
}

/// The value that a map holds for `key`, or else `otherwise`.
template <class Map, class Key>
auto find_or(const Map& map, const Key& key, const typename Map::mapped_type& otherwise) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : otherwise;
}

}  // namespace sluice
