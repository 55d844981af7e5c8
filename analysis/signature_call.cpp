#include <algorithm>

#include <sluice/session.h>
#include <sluice/summary.h>

#include "core/support/containers.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

using Ports = std::map<std::string, std::string>;

std::vector<Name> values_of(const Ports& ports) {
  return map_to_vector(ports, [](const auto& port) { return Name(port.second); });
}

std::vector<std::string> keys_of(const Ports& ports) {
  return map_to_vector(ports, [](const auto& port) { return port.first; });
}

}  // namespace

Model::Signature Session::signature_to_call() const {
  Model::Signature whole = signature();
  const bool is_declared = !whole.outputs.empty();
  std::vector<Value> outputs;
  for (const auto& [name, value] : default_outputs())
    whole.outputs.emplace(name, outputs.emplace_back(value).name());
  const std::vector<Value> fed =
      map_to_vector(whole.inputs, [&](const auto& port) { return graph().value(port.second); });
  for (const Value input : missing_feeds(graph(), fed, outputs)) {
    // If a declared signature needs an unsupported op, planning says so.
    if (!is_declared || input.node().op() == "Placeholder")
      whole.inputs.emplace(input.name(), input.name());
  }
  return whole;
}

SignatureCall::SignatureCall(const Session& session, const ExecutorOptions& options)
    : signature_(session.signature_to_call()),
      inputs_(keys_of(signature_.inputs)),
      outputs_(keys_of(signature_.outputs)),
      executor_(session.graph(), options),
      by_position_(executor_.prepare(values_of(signature_.inputs), values_of(signature_.outputs))) {
  session.initialise(executor_);
}

SignatureCall Session::prepare(const ExecutorOptions& options) const {
  return SignatureCall(*this, options);
}

Arrays SignatureCall::operator()(const Arrays& inputs, const RunOptions& options) const {
  std::vector<Feed> feeds;
  for (const auto& [key, tensor] : inputs) {
    const auto port = signature_.inputs.find(key);
    if (port == signature_.inputs.end()) {
      throw error("the signature has no input '{}'", key)
          .with_fix(inputs_.empty() ? "give none"
                                    : fmt::format("give '{}'", joined(inputs_, "', '")));
    }
    feeds.push_back({port->second, tensor});
  }
  std::vector<Tensor> results;
  try {
    results = executor_.run(feeds, values_of(signature_.outputs), {}, options);
  } catch (const Error& failure) {
    // The user knows an input by its key, and not by its node.
    for (const auto& [key, name] : signature_.inputs) {
      if (failure.node() == name.substr(0, name.find(':')))
        throw failure.with_problem(fmt::format("for the input '{}': {}", key, failure.problem()));
    }
    throw;
  }
  Arrays outputs;
  for (std::size_t i = 0; i < results.size(); ++i)
    outputs.emplace(outputs_[i], std::move(results[i]));
  return outputs;
}

}  // namespace sluice
