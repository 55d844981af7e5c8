/// Prints docs/ops.md.

#include <iostream>

#include <sluice/gradients.h>
#include <sluice/registry.h>

namespace {

constexpr const char* introduction = R"(# Ops

These are the ops of `standard_ops()`. Their names, attrs and meanings are TensorFlow's. A type or
an attr value that a kernel does not support is an error when a run is planned. To add an op, see
[the API](api.md#your-own-ops). This page is [generated](development.md#docs-and-examples).

| Notation | Meaning |
|---|---|
| `x: T` | One value, whose type is the attr `T` |
| `x: N * T` | As many values as the attr `N` says |
| `x: T...` | One value for each type in the attr `T` |
| `x: Ref(T)` | A reference variable |
| *stateful* | It may read or change something besides its inputs and outputs |
| Gradient: rule | It has a rule in `standard_gradient_rules()`. Loops, branches and calls need none |
| Gradient: stops | Its rule is that no gradient passes through it |

| Op | Inputs | Outputs | Defaults | Gradient |
|---|---|---|---|---|
)";

std::string cell(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? " `" : ", `") + item + "`";
  return text + " |";
}

std::vector<std::string> settings(const sluice::Attrs& attrs) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : attrs) texts.push_back(name + "=" + to_string(value));
  return texts;
}

const char* gradient_cell(const sluice::GradientRule* rule) {
  if (rule == nullptr) return " |";
  return rule->is_none() ? " stops |" : " rule |";
}

}  // namespace

int main() {
  const sluice::OpRegistry ops = sluice::standard_ops();
  const sluice::GradientRules rules = sluice::standard_gradient_rules();
  std::cout << introduction;
  for (const std::string& name : ops.names()) {
    const sluice::OpDef& op = *ops.find(name);
    std::cout << "| `" << name << (op.stateful ? "` *stateful* |" : "` |") << cell(op.inputs)
              << cell(op.outputs) << cell(settings(op.defaults)) << gradient_cell(rules.find(name))
              << '\n';
  }
}
