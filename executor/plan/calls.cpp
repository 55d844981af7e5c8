#include "executor/plan/calls.h"

#include "core/support/errors.h"
#include "core/values/dispatch.h"

namespace sluice {
namespace {

/// A scalar is true if it is not zero, and any other tensor if it is not empty.
bool is_true(const Tensor& tensor) {
  if (tensor.rank() > 0) return tensor.size() > 0;
  if (tensor.dtype() == DType::string) return !tensor.item<std::string>().empty();
  return dispatch<Union<PlainTypes, Halves, Complexes>>(
      tensor.dtype(), [&]<class T>() { return tensor.item<T>() != T{}; });
}

std::vector<Tensor> take_inputs(KernelCall& call, int first) {
  std::vector<Tensor> inputs;
  inputs.reserve(call.input_count() - first);
  for (int i = first; i < call.input_count(); ++i) inputs.push_back(call.take(i));
  return inputs;
}

void set_outputs(KernelCall& call, std::vector<Tensor> outputs) {
  for (int port = 0; port < call.output_count(); ++port)
    call.set_output(port, std::move(outputs[port]));
}

void run_while(KernelCall& call, const std::string& name, Callee& cond, Callee& body) {
  Run& run = Run::of(call);
  std::vector<Tensor> variables = take_inputs(call, 0);
  Tag tag = {{name, 0}};
  const auto observe = [&](void (Observer::*hook)(const Tag&)) {
    if (!run.is_observed()) return;
    run.place().back() = tag[0];
    (run.observer()->*hook)(run.place());
  };
  try {
    for (bool goes_on = true; goes_on; ++tag[0].iteration) {
      observe(&Observer::iteration_began);
      run.check();
      goes_on = is_true(cond(run, variables)[0]);
      if (goes_on) variables = body(run, std::move(variables));
      observe(&Observer::iteration_ended);
    }
  } catch (...) {
    rethrow_at(nullptr, tag);
  }
  set_outputs(call, std::move(variables));
}

}  // namespace

const Plan& Callee::plan() {
  const std::scoped_lock lock(mutex_);
  if (!plan_) plan_ = make_plan_();
  return *plan_;
}

std::vector<Tensor> Callee::operator()(const Run& caller, std::vector<Tensor> args) {
  Run run = caller.deeper();
  const Plan& planned = plan();
  std::vector<Tensor> results(planned.function().results.size());
  KernelCall call(run, args.data(), planned.graph().input_slots(args.size()), results);
  planned.run(Frame::root, call);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].has_value()) continue;
    throw error("result {} of the function '{}' is dead", i, planned.function().name)
        .with_fix("return it through a Merge");
  }
  return results;
}

Kernel strict_kernel(const Node& caller, std::vector<Callee*> callees) {
  const Role role = role_of(caller);
  if (role == Role::while_) {
    return [name = caller.name(), callees = std::move(callees)](KernelCall& call) {
      run_while(call, name, *callees[0], *callees[1]);
    };
  }
  return [role, callees = std::move(callees)](KernelCall& call) {
    int side = 0;
    if (role == Role::if_) side = is_true(call.input(0)) ? 1 : 0;
    if (role == Role::case_) side = side_taken(call.input(0), static_cast<int>(callees.size()));
    set_outputs(call,
                (*callees[side])(Run::of(call), take_inputs(call, role == Role::call ? 0 : 1)));
  };
}

}  // namespace sluice
