#pragma once

/// Containers for a kernel's own use, which count towards the run's memory limit. Each is made from
/// the call, as in `ScratchVector<int> counts(size, call)`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <sluice/registry.h>

#include "core/ops/run_context.h"

namespace sluice {

template <class T>
using ScratchVector = std::vector<T, BudgetAllocator<T>>;
using ScratchString = std::basic_string<char, std::char_traits<char>, BudgetAllocator<char>>;
template <class Key, class T>
using ScratchHashMap = std::unordered_map<Key, T, std::hash<Key>, std::equal_to<Key>,
                                          BudgetAllocator<std::pair<const Key, T>>>;
template <class Key, class T, class Less = std::less<>>
using ScratchMap = std::map<Key, T, Less, BudgetAllocator<std::pair<const Key, T>>>;

/// Positions in a tensor or along an axis, or counts of them.
using Positions = ScratchVector<std::int64_t>;

}  // namespace sluice
