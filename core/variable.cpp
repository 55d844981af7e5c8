#include "core/variable.h"

#include "core/errors.h"
#include "core/graph_data.h"

namespace sluice {

Tensor VariableCell::read(DType wanted) const {
  Tensor value = peek();
  expect_initialised(value, wanted);
  return value;
}

void VariableCell::expect_initialised(const Tensor& value, DType wanted) const {
  if (!value.has_value()) {
    throw error("the variable '{}' has not been initialised", name_)
        .with_fix(
            "restore it (--checkpoint), run its initialiser first (--init), or give it a value");
  }
  if (value.dtype() != wanted) {
    throw error("the variable '{}' holds {}, not {}", name_, sluice::describe(value), wanted);
  }
}

bool is_variable(const Node& node) {
  return role_of(node) != Role::unknown &&
         (node.op() == "VarHandleOp" || node.op() == "VariableV2" || node.op() == "Variable");
}

std::string variable_name(const Node& node) {
  const auto& container = node.attr<std::string>("container");
  const auto& shared_name = node.attr<std::string>("shared_name");
  const bool named_after_node = shared_name.empty() && node.output().type().is_ref;
  return (container.empty() ? "" : container + "/") +
         (named_after_node ? node.name() : shared_name);
}

VariableTable& VariableTable::of(const State& state) {
  if (!state.table_) throw Error("this State has been moved from");
  return *state.table_;
}

Tensor VariableTable::handle(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  auto found = handles_.find(name);
  if (found == handles_.end()) {
    found = handles_.emplace(name, make_object<VariableCell>(std::string(name))).first;
  }
  return found->second;
}

Tensor VariableTable::peek(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = handles_.find(name);
  return found == handles_.end() ? Tensor() : object_of<VariableCell>(found->second).peek();
}

std::map<std::string, Tensor> VariableTable::snapshot() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Tensor> values;
  for (const auto& [name, handle] : handles_) {
    Tensor value = object_of<VariableCell>(handle).peek();
    if (value.has_value()) values.emplace(name, std::move(value));
  }
  return values;
}

State::State() : table_(std::make_unique<VariableTable>()) {}
State::State(const State& other) : State() {
  for (const auto& [name, value] : VariableTable::of(other).snapshot()) set(name, value);
}
State::State(State&& other) noexcept = default;
State& State::operator=(const State& other) { return *this = State(other); }
State& State::operator=(State&& other) noexcept = default;
State::~State() = default;

bool State::contains(std::string_view name) const {
  return VariableTable::of(*this).peek(name).has_value();
}

Tensor State::get(std::string_view name) const {
  Tensor value = VariableTable::of(*this).peek(name);
  if (value.has_value()) return value;
  NearestName nearest(name);
  for (const std::string& other : names()) nearest.consider(other);
  throw error("no variable named '{}' has a value", name)
      .with_fix(nearest.suggestion("run its initialiser first"));
}

void State::set(std::string_view name, const Tensor& value) {
  const Tensor handle = VariableTable::of(*this).handle(name);
  object_of<VariableCell>(handle).update([&](Tensor& held) { held = value.owned(); });
}

std::vector<std::string> State::names() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : VariableTable::of(*this).snapshot()) names.push_back(name);
  return names;
}

}  // namespace sluice
