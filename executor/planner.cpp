#include "executor/planner.h"

#include <sluice/distributed.h>

#include "control_flow/partition/partition.h"
#include "core/copier.h"
#include "core/errors.h"
#include "executor/preparation.h"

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

/// Whatever was inferred of an argument before need not hold for the tensors that it is now given.
void forget_shape(Value arg) { data_of(arg.graph()).set_type(arg, {.dtype = arg.dtype()}); }

}  // namespace

bool declares_shape(Value value) {
  return role_of(value) == Role::placeholder || value.node().op() == "PlaceholderWithDefault";
}

PlannedRun Planner::plan_run(std::vector<Value> feeds, std::vector<Value> fetches,
                             std::span<const Node* const> targets) {
  for (const Value feed : feeds) expect_outside_loops(feed, "fed");
  for (const Value fetch : fetches) expect_outside_loops(fetch, "fetched");
  Function function = extract_function(graph_, feeds, fetches, targets, graph_);
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (!declares_shape(feeds[i])) forget_shape(function.args[i]);
  }
  function = prepared_for_planning(std::move(function), graph_, options_.calls);

  PlannedRun run{std::move(feeds), std::move(fetches)};
  const Rendezvous* others = options_.rendezvous;
  if (options_.partitioned || others != nullptr) {
    function = partitioned(function, homes_of_variables(graph_), graph_);
    run.fingerprint = fingerprint_of(function);
  }
  if (others != nullptr) function = part_of(function, others->rank(), others->size(), graph_);
  run.plan = plan(std::move(function));
  return run;
}

std::unique_ptr<const Plan> Planner::plan(Function function) {
  return std::make_unique<const Plan>(
      std::move(function), [this](const Node& caller) { return kernel_for(caller); },
      options_.without);
}

Kernel Planner::kernel_for(const Node& caller) {
  const Library& library = data_of(graph_).library();
  check_callees(caller, library);
  std::vector<Callee*> callees;
  const std::scoped_lock lock(mutex_);
  for (const FunctionName& name : callees_of(caller)) {
    std::unique_ptr<Callee>& callee = callees_[name.name];
    if (!callee) {
      callee = std::make_unique<Callee>([this, &original = find_function(library, name.name)] {
        Function function = pruned(original, graph_);
        for (const Value arg : function.args) forget_shape(arg);
        return plan(prepared_for_planning(std::move(function), graph_, options_.calls));
      });
    }
    callees.push_back(callee.get());
  }
  return strict_kernel(caller, std::move(callees));
}

}  // namespace sluice
