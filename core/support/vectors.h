#pragma once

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

}  // namespace sluice
