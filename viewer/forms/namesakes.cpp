#include "viewer/forms/namesakes.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "control_flow/raising/raising.h"
#include "core/support/containers.h"

namespace sluice {
namespace {

/// Tells whether `longer` is `name` with more scopes among its own, or with none.
bool adds_scopes(std::string_view name, std::string_view longer) {
  const auto first_part = [](std::string_view text) { return text.substr(0, text.find('/')); };
  const auto drop_part = [&](std::string_view& text) {
    text.remove_prefix(std::min(first_part(text).size() + 1, text.size()));
  };
  for (; !name.empty() && !longer.empty(); drop_part(longer)) {
    if (first_part(name) == first_part(longer)) drop_part(name);
  }
  return name.empty();
}

/// Nodes by the last part of their names.
class NameIndex {
 public:
  explicit NameIndex(std::span<const Node* const> nodes) {
    for (const Node* node : nodes) {
      by_name_.emplace(node->name(), node);
      by_ending_[{base_name_of(node->name()), node->op()}].push_back(node);
    }
  }

  /// The node that `node` may be a copy of. Of several, it is the one with the longest name.
  const Node* original_of(const Node& node) const {
    if (const Node* exact = find_or(by_name_, node.name(), nullptr)) return exact;
    const auto alike = by_ending_.find({base_name_of(node.name()), node.op()});
    if (alike == by_ending_.end()) return nullptr;
    const Node* best = nullptr;
    for (const Node* other : alike->second) {
      const bool is_better = best == nullptr || other->name().size() > best->name().size();
      if (is_better && adds_scopes(other->name(), node.name())) best = other;
    }
    return best;
  }

 private:
  std::map<std::string, const Node*> by_name_;
  std::map<std::pair<std::string, std::string>, std::vector<const Node*>> by_ending_;
};

}  // namespace

std::vector<std::pair<const Node*, const Node*>> find_namesakes(
    std::span<const Node* const> first, std::span<const Node* const> second) {
  std::vector<std::pair<const Node*, const Node*>> pairs;
  const NameIndex of_first(first);
  const NameIndex of_second(second);
  for (const Node* node : second) {
    const Node* original = of_first.original_of(*node);
    if (original == nullptr) continue;
    // A node that has a namesake of its own is not also the original of another.
    const Node* its_own = of_second.original_of(*original);
    if (its_own == nullptr || its_own == node) pairs.emplace_back(original, node);
  }
  for (const Node* node : first) {
    const Node* original = of_second.original_of(*node);
    if (original != nullptr && of_first.original_of(*original) == nullptr)
      pairs.emplace_back(node, original);
  }
  return pairs;
}

}  // namespace sluice
