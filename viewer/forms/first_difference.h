#pragma once

/// Finds where two runs that end differently begin to differ.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/compare.h>
#include <sluice/observer.h>

#include "viewer/forms/twins.h"

namespace sluice {

/// The outputs of a run's firings, for as many as there is room for. A dead one has none.
class OutputLog {
 public:
  /// A node's name, and its iteration of each loop around it. The forms name loops differently.
  using Key = std::pair<std::string, std::vector<std::int64_t>>;

  /// The tensors count towards the run's memory limit, so it takes at most half of that.
  explicit OutputLog(std::size_t max_memory);

  void add(const Firing& firing, const Tag& tag);
  /// In the order of the run.
  const std::vector<Key>& keys() const { return keys_; }
  /// Null if that firing was not kept.
  const std::vector<Tensor>* find(const Key& key) const;

 private:
  std::size_t room_;
  std::vector<Key> keys_;
  std::map<Key, std::vector<Tensor>> outputs_;
};

struct FirstDifference {
  Twins nodes;
  std::vector<std::int64_t> iterations;
  std::string fault;
};

/// The first of the first run's firings whose outputs do not agree with those of its twin. One that
/// can reach `fetches` comes before any that cannot, such as a random draw that is then discarded.
std::optional<FirstDifference> find_first_difference(const OutputLog& first,
                                                     const OutputLog& second,
                                                     const std::vector<Twins>& twins,
                                                     const std::vector<Value>& fetches,
                                                     const CompareOptions& options);

}  // namespace sluice
