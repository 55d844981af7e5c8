#include <algorithm>
#include <iterator>
#include <map>

#include <sluice/session.h>
#include <sluice/summary.h>

#include "analysis/freezing.h"
#include "analysis/named_derivatives.h"
#include "analysis/packaging.h"
#include "analysis/symbolic_gradients.h"
#include "analysis/training_ops.h"
#include "core/graph/function.h"
#include "core/graph/variable_nodes.h"
#include "core/objects/variable.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The names as the graph knows them: "node:port" for a value, and "node" for a node.
std::vector<Name> graph_names(const Session& session, const std::vector<std::string>& names) {
  return map_to_vector(names, [&](const std::string& name) -> Name {
    const std::string& node = session.node(name).name();
    return node == name ? name : fmt::format("{}:{}", node, session.output(name).port());
  });
}

State initial_state(const Session& session) {
  State state = session.model().variables();
  // An executor copies the graph, so none is made unless there is something to run.
  if (!session.run_spec().initialisers.empty()) {
    session.initialise(Executor(session.graph()), {.state = &state});
  }
  return state;
}

/// Tells whether the restored variables are as they were once the initialisers have run.
bool keeps_its_values(const Session& session) {
  const State& before = session.model().variables();
  const std::vector<std::string> names = before.names();
  if (names.empty()) return true;
  const State after = initial_state(session);
  return std::ranges::all_of(
      names, [&](const std::string& name) { return identical(before.get(name), after.get(name)); });
}

void warn_of_dropped_training(const Graph& original, const Graph& frozen) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> dropped;
  for (const Node* node : training_ops(original)) {
    if (frozen.find(node->name()) == nullptr) dropped.push_back(node->name());
  }
  if (dropped.empty()) return;
  const std::size_t named = std::min(dropped.size(), most_named);
  warn(fmt::format(
      "the outputs need no training op, so these are dropped: '{}'{}. To keep one, list it and "
      "the outputs as what to keep.",
      joined(std::span(dropped).first(named), "', '"),
      dropped.size() > named ? fmt::format(" and {} more", dropped.size() - named) : ""));
}

/// Session::freeze(), for nodes of the session's graph.
Graph freeze_nodes(const Session& session, std::vector<const Node*> keep) {
  const State variables = initial_state(session);
  if (VariableTable::of(variables).is_empty()) return session.graph();
  if (!keep.empty()) return freeze_unwritten(session.graph(), variables, std::move(keep));
  for (const Session::Output& output : session.default_outputs())
    keep.push_back(&output.value.node());
  Graph frozen = freeze_unwritten(session.graph(), variables, std::move(keep));
  if (session.signature().outputs.empty()) warn_of_dropped_training(session.graph(), frozen);
  return frozen;
}

constexpr const char* default_signature = "serving_default";

Signatures signatures_for(const Session& session, const std::vector<std::string>& keep) {
  const Signatures& own = session.model().signatures();
  const auto has_outputs = [](const auto& entry) { return !entry.second.outputs.empty(); };
  if (keep.empty() && std::ranges::any_of(own, has_outputs)) return own;
  Model::Signature signature{session.signature().inputs, {}};
  for (const std::string& name : keep) {
    if (session.node(name).output_count() > 0)
      signature.outputs[name] = session.output(name).name();
  }
  if (keep.empty() && !training_ops(session.graph()).empty()) {
    for (const Value value : likely_outputs(session.graph()))
      signature.outputs[value.name()] = value.name();
    warn("the model has training ops and no signature, so its outputs are a guess. Name them.");
  } else if (keep.empty()) {
    for (const auto& [name, value] : session.default_outputs())
      signature.outputs[name] = value.name();
  }
  return {{default_signature, std::move(signature)}};
}

std::vector<Name> names_with(const Session& session, const std::vector<std::string>& keep,
                             const Signatures& signatures) {
  std::vector<Name> names = graph_names(session, keep);
  for (Name& name : names_to_keep(session.model(), signatures)) names.push_back(std::move(name));
  return names;
}

/// TensorFlow 2 cannot differentiate a call in a SavedModel that has no Python objects, nor a While
/// without its counter. Lowering inlines the calls, and raising gives each loop a counter.
Graph raised_afresh(const Graph& graph, const std::vector<Name>& keep) {
  try {
    return to_functional(to_v1(graph, keep), keep);
  } catch (const Error&) {
    return to_functional(graph, keep);  // A recursive call, for one, cannot be inlined.
  }
}

ExtractOptions resolved(const Session& session, ExtractOptions options) {
  for (Feed& constant : options.constants) constant.name = session.input(constant.name.text());
  for (Name& name : options.inputs) name = session.input(name.text());
  return options;
}

/// `graph` is a part of the session's, with the same names.
std::vector<Session::Derivative> add_named_derivatives(const Session& session, Graph& graph,
                                                       const std::string& of,
                                                       const std::vector<std::string>& wrt,
                                                       const DerivativeOptions& options) {
  std::vector<Session::Derivative> derivatives = Session::name_derivatives(wrt, options.prefix);
  const Values sources = map_to_vector(derivatives, [&](const Session::Derivative& derivative) {
    return graph.value(session.input(derivative.source).name());
  });
  if (gives_tangent(options))
    derivatives.push_back(Session::name_derivatives({of}, options.prefix)[0]);
  add_derivatives(graph.value(session.output(of).name()), sources, options, derivatives);
  return derivatives;
}

}  // namespace

Session::Session(Model model, const SessionOptions& options)
    : model_(std::move(model)), signature_key_(options.signature) {
  expand_symbolic_gradients(model_.graph());
  signature();  // A key that the model lacks is an error, even if no name needs it.
  if (const Node* own = model_.initialiser()) initialisers_.emplace_back(*own);
  for (const std::string& name : options.initialisers) initialisers_.emplace_back(node(name));
}

Session::Session(const std::filesystem::path& path, const OpRegistry& ops,
                 const SessionOptions& options, const ModelOptions& loading)
    : Session(load_model(path, ops, loading), options) {}

const Node& Session::node(const std::string& name) const {
  const Node* found = graph().find(name);
  const bool is_in_signature =
      signature().inputs.contains(name) || signature().outputs.contains(name);
  return found != nullptr && !is_in_signature ? *found : output(name).node();
}

std::vector<Session::Output> Session::default_outputs() const {
  std::vector<Output> outputs;
  for (const auto& [key, name] : signature().outputs) outputs.push_back({key, graph().value(name)});
  if (!outputs.empty()) return outputs;
  if (signature_key_.empty() && model_.signatures().size() > 1) {
    throw Error("the model has several signatures, and none is the default")
        .with_fix(fmt::format("choose a signature: '{}'",
                              joined(map_to_vector(model_.signatures(),
                                                   [](const auto& entry) { return entry.first; }),
                                     "', '")));
  }
  for (const Value sink : summarize(graph()).outputs) outputs.push_back({sink.name(), sink});
  if (outputs.empty()) throw Error("the graph has no outputs").with_fix("name what you want of it");
  return outputs;
}

std::vector<Value> Session::trainable_variables() const {
  const std::vector<std::string> names = model_.trainable_variables();
  std::vector<Value> variables;
  for (const Node* node : graph().nodes()) {
    if (is_variable(*node) && is_floating(declared_type(node->output()).dtype) &&
        std::ranges::binary_search(names, variable_name(*node)))
      variables.push_back(node->output());
  }
  return variables;
}

ValueType Session::variable_type(std::string_view name) const {
  NearestName nearest(name);
  for (const Node* node : with_called_nodes(graph(), graph().nodes())) {
    if (!is_variable(*node)) continue;
    if (variable_name(*node) == name) return declared_type(node->output());
    nearest.consider(variable_name(*node));
  }
  throw error("the model has no variable '{}'", name).with_fix(nearest.suggestion(""));
}

void Session::initialise(const Executor& executor, const RunOptions& options) const {
  (options.state != nullptr ? *options.state : executor.state()) = model_.variables();
  for (const Name& initialiser : initialisers_) executor.run({}, {}, {initialiser}, options);
}

Session Session::with_variables(const State& state, std::vector<std::string> initialisers) const {
  const SessionOptions options{signature_key_, std::move(initialisers)};
  Session copy(with_state(model_, state, OwnInitialiser::kept), options);
  if (model_.initialiser() == nullptr || keeps_its_values(copy)) return copy;
  return Session(with_state(model_, state, OwnInitialiser::dropped), options);
}

Graph Session::freeze(const std::vector<std::string>& keep) const {
  return freeze_nodes(*this, map_to_vector(keep, [&](const auto& name) { return &node(name); }));
}

Graph Session::convert(Form form, const std::vector<std::string>& keep) const {
  const std::vector<Name> names = graph_names(*this, keep);
  return form == Form::v1 ? to_v1(freeze(keep), names) : to_functional(freeze(keep), names);
}

Graph Session::extract(const std::vector<std::string>& keep, ExtractOptions options) const {
  // Cutting comes first, since it may remove the writes that keep a variable from being frozen.
  Graph part =
      sluice::extract(graph(), graph_names(*this, keep), resolved(*this, std::move(options)));
  const State variables = initial_state(*this);
  if (VariableTable::of(variables).is_empty()) return part;
  const auto is_placeholder = [](const Node* node) { return node->op() == "Placeholder"; };
  std::vector<const Node*> roots = filter_to_vector(part.nodes(), is_placeholder);
  for (const std::string& name : keep) {
    if (const Node* kept = part.find(node(name).name())) roots.push_back(kept);
  }
  return freeze_unwritten(part, variables, std::move(roots));
}

std::vector<Session::Derivative> Session::name_derivatives(const std::vector<std::string>& wrt,
                                                           const std::string& prefix) {
  std::vector<Derivative> derivatives;
  for (const std::string& source : wrt) {
    std::string name = fmt::format("{}/{}", prefix, source);
    std::ranges::replace(name, ':', '_');
    const auto same = std::ranges::find(derivatives, name, &Derivative::name);
    if (same == derivatives.end()) {
      derivatives.push_back({source, name});
    } else if (same->source != source) {
      throw error("the gradients for '{}' and '{}' would both be named '{}'", same->source, source,
                  name);
    }
  }
  return derivatives;
}

Session::Differentiated Session::differentiate(const std::string& of,
                                               const std::vector<std::string>& wrt,
                                               const DerivativeOptions& options) const {
  std::vector<const Node*> keep = {&output(of).node()};
  for (const std::string& source : wrt) keep.push_back(&input(source).node());
  for (const auto& [key, name] : signature().inputs) {
    const Node& fed = graph().value(name).node();
    if (fed.op() == "Placeholder") keep.push_back(&fed);
  }
  Graph frozen = freeze_nodes(*this, std::move(keep));
  std::vector<Derivative> derivatives = add_named_derivatives(*this, frozen, of, wrt, options);
  return {std::move(frozen), std::move(derivatives)};
}

Session Session::with_graph(Graph graph, const std::vector<std::string>& outputs) const {
  Model::Signature known = signature();
  if (!outputs.empty()) known.outputs.clear();
  for (const std::string& name : outputs) {
    const bool is_new = graph.find(name) != nullptr && !signature().outputs.contains(name) &&
                        this->graph().find(name) == nullptr;
    if (is_new || node(name).output_count() > 0)
      known.outputs[name] = is_new ? name : output(name).name();
  }
  Model model(std::move(graph));
  if (!known.outputs.empty())
    model.set_signature(default_signature, signature_for(model.graph(), known));
  return Session(std::move(model));
}

Model Session::package(Graph graph, Signatures signatures) const {
  for (auto& [key, each] : signatures) each = signature_for(graph, each);
  // What the model's own initialiser does is left to it.
  const bool has_others = initialisers_.size() > (model_.initialiser() != nullptr ? 1U : 0U);
  return packaged(model_, std::move(graph), std::move(signatures),
                  has_others ? initial_state(*this) : model_.variables());
}

Model Session::converted_model(Form form, const std::vector<std::string>& keep) const {
  const Signatures signatures = signatures_for(*this, keep);
  const std::vector<Name> names = names_with(*this, keep, signatures);
  return package(form == Form::v1 ? to_v1(graph(), names) : raised_afresh(graph(), names),
                 signatures);
}

Model Session::extracted_model(const std::vector<std::string>& keep, ExtractOptions options) const {
  Signatures signatures = signatures_for(*this, keep);
  Signatures without_inputs = signatures;
  for (auto& [key, each] : without_inputs) each.inputs.clear();
  return package(sluice::extract(graph(), names_with(*this, keep, without_inputs),
                                 resolved(*this, std::move(options))),
                 std::move(signatures));
}

Session::DifferentiatedModel Session::differentiated_model(const std::string& of,
                                                           const std::vector<std::string>& wrt,
                                                           const DerivativeOptions& options) const {
  Signatures signatures = model_.signatures();
  const std::string key = signatures.empty() ? default_signature : options.prefix;
  if (signatures.contains(key))
    throw error("the model already has a signature '{}'", key).with_fix("choose another prefix");
  Model::Signature& added = signatures[key] = {signature().inputs, {{of, output(of).name()}}};
  std::vector<Name> names = names_to_keep(model_, signatures);
  for (const std::string& source : wrt) names.emplace_back(input(source));
  Graph part = sluice::extract(graph(), names);
  std::vector<Derivative> derivatives = add_named_derivatives(*this, part, of, wrt, options);
  for (const Derivative& derivative : derivatives) {
    const bool is_fed = part.node(derivative.name).op() == "Placeholder";
    (is_fed ? added.inputs : added.outputs)[derivative.name] = derivative.name;
  }
  return {package(sluice::extract(part, names_to_keep(model_, signatures)), signatures),
          std::move(derivatives)};
}

RunSpec Session::run_spec() const {
  const State& restored = model_.variables();
  return {.graph = graph(),
          .initialisers = initialisers_,
          .state = VariableTable::of(restored).is_empty() ? nullptr : &restored};
}

std::vector<Name> Session::default_sources(const RunSpec& run) const {
  if (!run.of) return {};
  Values sources;
  for (const Feed& feed : run.feeds) {
    const Value fed = graph().value(feed.name.text());
    if (is_floating(fed.dtype())) sources.push_back(fed);
  }
  std::ranges::copy(trainable_variables(), std::back_inserter(sources));
  // A conversion drops the others.
  const Graph needed = sluice::extract(graph(), {*run.of});
  std::erase_if(sources, [&](Value source) { return !needed.find(source.node().name()); });
  return {sources.begin(), sources.end()};
}

RunSpec Session::run_spec_matching(const Session& first, const RunSpec& run) const {
  // Unless this session has chosen a signature, the one with the first's key is preferred.
  const bool follows_first =
      signature_key_.empty() && model_.signatures().contains(first.signature_key_);
  const Model::Signature& own =
      follows_first ? model_.signature(first.signature_key_) : signature();
  using Names = std::map<std::string, std::string>;
  const auto translate = [&](Name& name, const Names& from, const Names& to) {
    for (const auto& [key, value] : from) {
      if (first.graph().value(value) != first.graph().value(name.text()) || !to.contains(key))
        continue;
      name = to.at(key);
      return;
    }
  };
  const State* state = run_spec().state;
  RunSpec same{graph(),        run.feeds, run.fetches, run.targets,
               initialisers_,  run.of,    run.wrt,     state != nullptr ? state : run.state,
               run.more_trials};
  for (Feed& feed : same.feeds) translate(feed.name, first.signature().inputs, own.inputs);
  for (Name& name : same.wrt) translate(name, first.signature().inputs, own.inputs);
  for (Name& name : same.fetches) translate(name, first.signature().outputs, own.outputs);
  if (same.of) translate(*same.of, first.signature().outputs, own.outputs);
  return same;
}

}  // namespace sluice
