#include "control_flow/partition/devices.h"

#include <algorithm>
#include <charconv>
#include <set>

#include <sluice/distributed.h>

#include "core/edit/transaction.h"
#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

using TaskChooser = std::function<std::optional<int>(std::string_view)>;

constexpr std::string_view task_field = "/task:";

std::string_view first_component(std::string_view name) { return name.substr(0, name.find('/')); }

/// Gives "x" for "grad/x_grad/Mul" and "grad/while/recalled/x", and for the gradients of those.
/// Other names stay as they are.
std::string_view forward_name(std::string_view name) {
  constexpr std::string_view recalled = "/recalled/";
  for (;;) {
    if (const std::size_t at = name.rfind(recalled); at != std::string_view::npos)
      name.remove_prefix(at + recalled.size());
    const std::size_t slash = name.find('/');
    const std::size_t end = name.rfind("_grad/");
    if (end == std::string_view::npos || end <= slash) return name;
    name = name.substr(slash + 1, end - slash - 1);
  }
}

/// A loop's accumulators are named after no forward node, and would send their terms to task 0 in
/// every iteration.
void place_sums_with_their_terms(Graph& graph, const std::set<std::string_view>& gradients) {
  for (const Node* node : topological_order(graph)) {
    const bool is_sum = node->op() == "AddV2" || node->op() == "Add" || node->op() == "AddN";
    if (!is_sum || task_named_by(*node) || !gradients.contains(first_component(node->name()))) {
      continue;
    }
    const auto is_placed = [](Value term) { return task_named_by(term.node()).has_value(); };
    const auto term = std::ranges::find_if(node->inputs(), is_placed);
    if (term != node->inputs().end()) data_of(graph).set_device(*node, term->node().device());
  }
}

void place_nodes(Graph& graph, const TaskChooser& task_for) {
  std::set<std::string_view> gradients;
  for (const Node* node : graph.nodes()) {
    const std::string_view forward = forward_name(node->name());
    std::optional<int> task = task_for(forward);
    if (forward != node->name()) {
      gradients.insert(first_component(node->name()));
      if (!task) task = task_for(node->name());
    }
    if (task) data_of(graph).set_device(*node, device_of_task(*task));
  }
  if (!gradients.empty()) place_sums_with_their_terms(graph, gradients);
}

}  // namespace

std::string device_of_task(int task) {
  if (task < 0) throw error("there is no task {}", task).with_fix("number the tasks from 0");
  return fmt::format("{}{}", task_field, task);
}

std::optional<int> task_named_by(const Node& node) {
  const std::string_view device = node.device();
  const std::size_t field = device.find(task_field);
  if (field == std::string_view::npos) return std::nullopt;
  const std::string_view digits = first_component(device.substr(field + task_field.size()));
  if (digits == "*") return std::nullopt;
  int task = 0;
  const auto [last, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), task);
  if (problem == std::errc() && last == digits.data() + digits.size() && task >= 0) return task;
  throw error_at(node, "its device '{}' has no number for its task", device)
      .with_fix("write it as '/task:1'");
}

DeviceScope::DeviceScope(Graph& graph, std::string device)
    : graph_(data_of(graph).root()), former_(graph_.exchange_device(std::move(device))) {}

DeviceScope::DeviceScope(Graph& graph, int task) : DeviceScope(graph, device_of_task(task)) {}

DeviceScope::~DeviceScope() { graph_.exchange_device(std::move(former_)); }

void place(Graph& graph, const TaskChooser& task_for) {
  Transaction transaction(graph);
  place_nodes(graph, task_for);
  // Copies of the graph share its functions, so each is replaced and not changed.
  std::vector<Function> functions;
  for (const auto& [name, original] : data_of(graph).library()) {
    place_nodes(functions.emplace_back(*original, graph).body, task_for);
  }
  data_of(graph).set_library({});
  for (Function& function : functions) data_of(graph).add_function(std::move(function));
  transaction.commit();
}

}  // namespace sluice
