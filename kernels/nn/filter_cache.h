#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include <sluice/registry.h>

namespace sluice {

/// What a convolution makes of a filter before it can use it.
enum class FilterForm : std::uint8_t { packed, winograd, transposed };

/// Keeps those forms of one node's filter for as long as the node is given the same tensor, whether
/// that is a constant or a variable's value. It is thread-safe.
///
/// It holds a reference to the filter, so whatever updates that must copy it first, and a new value
/// is never taken for the old. It keeps nothing while memory is short, and nothing more once the
/// filter has changed several times in a row, as in training.
class FilterCache {
 public:
  /// All else that a form depends on. The images decide both numbers.
  struct Key {
    FilterForm form;
    std::int64_t groups = 1;
    std::int64_t fold = 1;

    friend bool operator<(const Key& a, const Key& b) {
      return std::tie(a.form, a.groups, a.fold) < std::tie(b.form, b.groups, b.fold);
    }
  };

  /// Gives prepare(), or what that gave before for this filter and key.
  Tensor get(const KernelCall& call, const Tensor& filter, Key key,
             const std::function<Tensor()>& prepare);

 private:
  bool holds(const Tensor& filter) const;

  std::mutex mutex_;
  Tensor filter_;
  std::map<Key, Tensor> forms_;
  int changes_in_a_row_ = 0;
};

}  // namespace sluice
