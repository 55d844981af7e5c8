#include "viewer/forms/first_difference.h"

#include <algorithm>
#include <set>
#include <span>
#include <unordered_set>

#include "analysis/comparing.h"
#include "core/graph/traversal.h"
#include "core/values/storage.h"
#include "viewer/forms/call_tree.h"

namespace sluice {
namespace {

/// How the outputs of two firings differ; empty if they agree, and nothing if they cannot be
/// compared.
std::optional<std::string> fault_between(const std::vector<Tensor>* found,
                                         const std::vector<Tensor>& expected,
                                         const CompareOptions& options) {
  if (found == nullptr) return std::nullopt;
  if (found->empty() != expected.empty())
    return found->empty() ? "it is dead, not live" : "it is live, not dead";
  if (found->size() != expected.size()) return std::nullopt;
  std::string fault;
  for (std::size_t port = 0; port < expected.size() && fault.empty(); ++port)
    fault = difference_between((*found)[port], expected[port], options).fault;
  return fault;
}

/// The nodes from which a path leads to a fetch, without passing through one that is named.
std::unordered_set<const Node*> nodes_reaching(const std::vector<Value>& fetches,
                                               const std::set<std::string>& barriers) {
  std::unordered_set<const Node*> reached;
  if (fetches.empty()) return reached;
  const CallTree tree(fetches.front().graph());
  std::vector<const Node*> pending = sources_of(fetches);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (barriers.contains(node.name()) || !reached.insert(&node).second) continue;
    for (const Value input : node.inputs()) pending.push_back(&input.node());
    for (const Function* callee : tree.callees(node)) {
      for (const Value result : callee->results) pending.push_back(&result.node());
    }
  }
  return reached;
}

}  // namespace

OutputLog::OutputLog(std::size_t max_memory) : room_(std::size_t{512} << 20U) {
  if (max_memory > 0) room_ = std::min(room_, max_memory / 2);
}

void OutputLog::add(const Firing& firing, const Tag& tag) {
  const Role role = role_of(firing.node);
  const bool may_be_result = role == Role::identity && tag.empty();
  if (role != Role::ordinary && role != Role::constant && !may_be_result) return;
  // A constant may be moved into a branch or out of one, and so be dead in just one graph.
  if (firing.outputs.empty() || (firing.is_dead && role == Role::constant)) return;
  const std::span<const Tensor> outputs =
      firing.outputs.first(firing.is_dead ? 0 : firing.outputs.size());
  std::size_t bytes = 0;
  for (const Tensor& output : outputs) {
    // The forms hold arrays and variables in different kinds of object.
    if (!output.has_value() || is_object_type(output.dtype())) return;
    // The graph holds a constant anyway.
    if (role != Role::constant) bytes += output.size() * size_of(output.dtype());
  }
  if (bytes > room_) return;
  room_ -= bytes;
  keys_.emplace_back(firing.node.name(), map_to_vector(tag, &FrameIteration::iteration));
  outputs_.try_emplace(keys_.back(), outputs.begin(), outputs.end());
}

const std::vector<Tensor>* OutputLog::find(const Key& key) const {
  const auto found = outputs_.find(key);
  return found != outputs_.end() ? &found->second : nullptr;
}

std::optional<FirstDifference> find_first_difference(const OutputLog& first,
                                                     const OutputLog& second,
                                                     const std::vector<Twins>& twins,
                                                     const std::vector<Value>& fetches,
                                                     const CompareOptions& options) {
  std::multimap<std::string, Twins> alike;
  for (const Twins& pair : twins) {
    if (pair.are_alike) alike.emplace(pair.first->name(), pair);
  }
  // No difference gets past a node that agrees with a twin whenever it fires.
  std::set<std::string> barriers;
  for (const auto& [name, iterations] : first.keys()) barriers.insert(name);
  std::vector<FirstDifference> differences;
  for (const OutputLog::Key& key : first.keys()) {
    bool agrees = false;
    const auto [begin, end] = alike.equal_range(key.first);
    for (auto each = begin; each != end; ++each) {
      const Twins& pair = each->second;
      const std::optional<std::string> fault =
          fault_between(second.find({pair.second->name(), key.second}), *first.find(key), options);
      agrees = agrees || fault == "";
      if (fault && !fault->empty()) differences.push_back({pair, key.second, *fault});
    }
    // The functional form has no dead firings to agree with.
    if (!agrees && !first.find(key)->empty()) barriers.erase(key.first);
  }
  if (differences.empty()) return std::nullopt;
  const std::unordered_set<const Node*> reaching = nodes_reaching(fetches, barriers);
  const auto telling = std::ranges::find_if(differences, [&](const FirstDifference& each) {
    return reaching.contains(each.nodes.first);
  });
  return telling != differences.end() ? *telling : differences.front();
}

}  // namespace sluice
