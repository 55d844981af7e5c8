#include "executor/plan/planner.h"

#include <algorithm>

#include <sluice/distributed.h>
#include <sluice/summary.h>

#include "control_flow/lowering/lowering.h"
#include "control_flow/partition/partition.h"
#include "control_flow/rewrites/late_enters.h"
#include "control_flow/rewrites/refs.h"
#include "core/edit/copier.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"
#include "executor/plan/missing_ops.h"

namespace sluice {
namespace {

void expect_outside_loops(Value value, const char* use) {
  const Node* enter = enclosing_enter(value.node());
  if (enter == nullptr) return;
  const Attr* frame = enter->attrs().find("frame_name");
  throw error_at(value.node(), "it is inside the frame {}, so it cannot be {}",
                 frame != nullptr ? to_string(*frame) : "of '" + enter->name() + "'", use)
      .with_fix("use a value outside the loop, such as an Exit");
}

/// A graph may hold an _Arg, which has a value only if it is fed.
void expect_args_are_fed(const Function& function) {
  // The arguments come first in a function that has been extracted.
  for (const Node* node : function.body.nodes().subspan(function.args.size())) {
    if (role_of(*node) != Role::argument) continue;
    throw error_at(*node, "the run needs this argument, which has not been fed")
        .with_fix("feed it");
  }
}

/// Forgets the shape that was inferred for an argument, since a fed tensor need not have it. Only
/// the shape that feeds are checked against can be relied on.
void reset_type(Value arg, const PartialShape& checked = {}) {
  data_of(arg.graph()).set_type(arg, {.dtype = arg.dtype(), .shape = checked});
}

PartialShape shape_for_feeds(Value value) {
  const bool is_declared =
      role_of(value) == Role::placeholder || value.node().op() == "PlaceholderWithDefault";
  return is_declared ? declared_type(value).shape : PartialShape();
}

void check_placeholders_are_fed(const Graph& body) {
  std::vector<const Node*> unfed;
  std::vector<std::string> descriptions;
  for (const Node* node : body.nodes()) {
    // One with a control input may turn out dead, and then needs no value.
    if (role_of(*node) != Role::placeholder || !node->control_inputs().empty()) continue;
    unfed.push_back(node);
    descriptions.push_back(fmt::format("'{}' with {}{}", node->name(), node->output().dtype(),
                                       node->output().shape()));
  }
  if (unfed.empty()) return;
  throw error_at(*unfed.front(), "the run needs this placeholder, which has not been fed")
      .with_fix("feed " + joined(descriptions, " and "));
}

void read_refs(Function& function) {
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds nodes, which moves the list.
  for (std::size_t id = 0, count = function.body.nodes().size(); id < count; ++id) {
    read_refs_for(*function.body.nodes()[id]);
  }
  for (Value& result : function.results) {
    if (result.type().is_ref) result = read_ref(result, result.node().name());
  }
}

/// A pruned function made ready for planning: lowered, unless calls are strict, with an Identity
/// wherever a ref is read, and with shapes that follow from those of its arguments alone.
///
/// Throws one Error that lists every op that is missing, or else every placeholder that is not fed.
Function prepared_for_planning(Function function, Graph& owner, Calls calls,
                               const std::function<std::vector<Value>()>& feeds_to_add) {
  const auto nodes = function.body.nodes();
  const bool has_calls =
      std::ranges::any_of(nodes, [](const Node* node) { return is_functional(role_of(*node)); });
  if (has_calls && calls == Calls::inlined) {
    function = lowered(function, owner);
  } else {
    infer_shapes(function.body);
  }
  expect_known_ops(function.body, feeds_to_add);
  check_placeholders_are_fed(function.body);
  if (release_late_enters(function.body)) function = pruned(function, owner);
  read_refs(function);
  return function;
}

}  // namespace

PlannedRun Planner::plan_run(std::vector<Value> feeds, std::vector<Value> fetches,
                             std::span<const Node* const> targets) {
  for (const Value feed : feeds) expect_outside_loops(feed, "fed");
  for (const Value fetch : fetches) expect_outside_loops(fetch, "fetched");
  Function function = extract_function(graph_, feeds, fetches, targets, graph_);
  expect_args_are_fed(function);
  PlannedRun run{std::move(feeds), std::move(fetches)};
  for (std::size_t i = 0; i < run.feeds.size(); ++i) {
    reset_type(function.args[i], run.feed_shapes.emplace_back(shape_for_feeds(run.feeds[i])));
  }
  function = prepared_for_planning(std::move(function), graph_, options_.calls, [&] {
    return feeds_past_missing_ops(graph_, run.feeds, run.fetches, targets);
  });

  const Rendezvous* others = options_.rendezvous;
  if (options_.partitioned || others != nullptr) {
    function = partitioned(function, homes_of_variables(graph_), graph_);
    run.fingerprint = fingerprint_of(function);
  }
  if (others != nullptr) function = part_of(function, others->rank(), others->size(), graph_);
  run.plan = plan(std::move(function));
  return run;
}

std::unique_ptr<const Plan> Planner::plan(Function function, const std::string& callee) {
  return std::make_unique<const Plan>(
      std::move(function), [&](const Node& node) { return kernel_for(node, callee); },
      Optimizations(options_.without));
}

Kernel Planner::kernel_for(const Node& node, const std::string& callee) {
  if (is_functional(role_of(node))) return kernel_for_caller(node);
  Kernel kernel = op_of(node).def().kernel(node);
  if (!traits_of(kernel).keeps_state) return kernel;
  // An inlined node is named after its call site, so each site has a kernel of its own.
  std::vector<std::string> key = {callee, node.name(), node.op()};
  for (const auto& [name, value] : node.attrs()) key.push_back(name + "=" + to_string(value));
  const std::scoped_lock lock(mutex_);
  return stateful_kernels_.try_emplace(std::move(key), std::move(kernel)).first->second;
}

Kernel Planner::kernel_for_caller(const Node& caller) {
  const Library& library = data_of(graph_).library();
  check_callees(caller, library);
  std::vector<Callee*> callees;
  const std::scoped_lock lock(mutex_);
  for (const FunctionName& name : callees_of(caller)) {
    std::unique_ptr<Callee>& callee = callees_[name.name];
    if (!callee) {
      callee = std::make_unique<Callee>([this, &original = find_function(library, name.name)] {
        Function function = pruned(original, graph_);
        for (const Value arg : function.args) reset_type(arg);
        return plan(prepared_for_planning(std::move(function), graph_, options_.calls,
                                          [] { return std::vector<Value>(); }),
                    original.name);
      });
    }
    callees.push_back(callee.get());
  }
  return strict_kernel(caller, std::move(callees));
}

}  // namespace sluice
