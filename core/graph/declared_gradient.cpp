#include "core/graph/declared_gradient.h"

#include <algorithm>
#include <array>

#include "core/graph/function.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

using PullbackArg = PullbackCall::Arg;

constexpr std::string_view pullback_attr = "_pullback";
/// These two lists have an item for each argument, and the third one for each result.
constexpr std::string_view arg_kinds_attr = "_pullback_arg_kinds";
constexpr std::string_view arg_indices_attr = "_pullback_arg_indices";
constexpr std::string_view results_attr = "_pullback_results";

constexpr std::array<std::string_view, 3> arg_kind_names = {"input", "output", "gradient"};

Error misfit_pullback() {
  return Error("its pullback does not fit its inputs and outputs")
      .with_fix("export the graph again, or remove the attr '_pullback'");
}

int index_below(std::int64_t index, std::int64_t count) {
  if (index < 0 || index >= count) throw misfit_pullback();
  return static_cast<int>(index);
}

void read_layout(const Node& node, PullbackCall& pullback) {
  const auto& kinds = node.attr<std::vector<std::string>>(arg_kinds_attr);
  const auto& indices = node.attr<std::vector<std::int64_t>>(arg_indices_attr);
  if (kinds.size() != indices.size()) throw misfit_pullback();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const auto kind = static_cast<PullbackArg::Kind>(
        index_below(std::ranges::find(arg_kind_names, kinds[i]) - arg_kind_names.begin(),
                    std::ssize(arg_kind_names)));
    const bool is_input = kind == PullbackArg::Kind::input;
    pullback.args.push_back({kind, index_below(indices[i], is_input ? std::ssize(node.inputs())
                                                                    : node.output_count())});
  }
  for (const std::int64_t input : node.attr<std::vector<std::int64_t>>(results_attr)) {
    pullback.results.push_back(index_below(input, std::ssize(node.inputs())));
  }
}

/// Files of the first format give no layout. The node is then an IdentityN of (y, x, captures), and
/// the function takes (dy, y, x, captures) and gives dx.
void assume_layout(const Node& node, const Function& function, PullbackCall& pullback) {
  const int count = node.output_count();
  const auto y_count = static_cast<int>(std::ssize(function.args) - count);
  const auto x_count = static_cast<int>(function.results.size());
  if (y_count < 1 || y_count + x_count > count || std::ssize(node.inputs()) != count) {
    throw misfit_pullback();
  }
  pullback.add_args(PullbackArg::Kind::output_gradient, 0, y_count);
  pullback.add_args(PullbackArg::Kind::output, 0, y_count);
  pullback.add_args(PullbackArg::Kind::input, y_count, count - y_count);
  pullback.add_results(y_count, x_count);
}

}  // namespace

const std::string* declared_rule(const Node& node) {
  const auto* name = attr_if<std::string>(node, declared_rule_attr);
  // TensorFlow 2 leaves such a name on every call. It stands for the function's own derivative.
  const bool is_bookkeeping = name != nullptr && name->starts_with("PartitionedCall");
  return name == nullptr || is_bookkeeping || *name == node.op() ? nullptr : name;
}

void PullbackCall::add_args(Arg::Kind kind, int first, int count) {
  for (int index = first; index < first + count; ++index) args.push_back({kind, index});
}

void PullbackCall::add_results(int first, int count) {
  for (int input = first; input < first + count; ++input) results.push_back(input);
}

bool has_pullback(const Node& node) { return node.attrs().find(pullback_attr) != nullptr; }

std::vector<Value> inputs_with_gradients(const Node& node) {
  const auto* results = attr_if<std::vector<std::int64_t>>(node, results_attr);
  if (results == nullptr || !has_pullback(node))
    return {node.inputs().begin(), node.inputs().end()};
  return map_to_vector(*results, [&](std::int64_t input) {
    return node.input(index_below(input, std::ssize(node.inputs())));
  });
}

const FunctionName& pullback_name_of(const Node& node) {
  return node.attr<FunctionName>(pullback_attr);
}

PullbackCall pullback_of(const Node& node, const Graph& owner) {
  PullbackCall pullback{pullback_name_of(node)};
  const Function& function = find_function(data_of(owner).library(), pullback.function.name);
  if (node.attrs().find(results_attr) != nullptr) {
    read_layout(node, pullback);
  } else {
    assume_layout(node, function, pullback);
  }
  if (pullback.args.size() != function.args.size() ||
      pullback.results.size() != function.results.size()) {
    throw misfit_pullback();
  }
  return pullback;
}

void set_pullback(Attrs& attrs, const PullbackCall& pullback) {
  std::vector<std::string> kinds;
  std::vector<std::int64_t> indices;
  for (const auto [kind, index] : pullback.args) {
    kinds.emplace_back(arg_kind_names.at(static_cast<std::size_t>(kind)));
    indices.push_back(index);
  }
  attrs.set(pullback_attr, pullback.function);
  attrs.set(arg_kinds_attr, std::move(kinds));
  attrs.set(arg_indices_attr, std::move(indices));
  attrs.set(results_attr,
            std::vector<std::int64_t>(pullback.results.begin(), pullback.results.end()));
}

}  // namespace sluice
