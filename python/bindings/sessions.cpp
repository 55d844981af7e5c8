/// Session and State: opening models, transforming them and saving them. sluice.Model is the face
/// of both.

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/summary.h>

#include "bindings/bindings.h"
#include "support/errors.h"
#include "support/names.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;
using Ports = std::map<std::string, Port>;
using NameMap = std::optional<std::map<std::string, std::string>>;
using NamedValues = std::optional<std::map<std::string, ValueHandle>>;
using Released = nb::call_guard<ReleasedGil>;

/// How to open a model.
struct Opening {
  std::optional<fs::path> checkpoint = {};
  bool restore = true;
  std::size_t max_memory = 0;
  std::string signature = {};
  Strings initialisers = {};
  /// If they are given, they replace those of the signature.
  NameMap inputs = {}, outputs = {};
};

Session open_model(Model model, const Opening& opening) {
  if (opening.inputs || opening.outputs) {
    const std::string key = opening.signature.empty() ? "serving_default" : opening.signature;
    const Model::Signature own =
        model.signatures().contains(key) ? model.signature(key) : Model::Signature();
    model.set_signature(
        key, {opening.inputs.value_or(own.inputs), opening.outputs.value_or(own.outputs)});
  }
  return Session(std::move(model), {opening.signature, opening.initialisers});
}

Session open_file(const fs::path& path, const Opening& opening) {
  const ModelOptions options{opening.checkpoint.value_or(checkpoint_beside(path)), opening.restore,
                             opening.max_memory};
  return open_model(load_model(path, shared_ops(), options), opening);
}

Session open_bytes(const nb::bytes& bytes, const Opening& opening) {
  const std::string_view content(bytes.c_str(), bytes.size());
  const ReleasedGil gil;
  Model model = decode_model(content, shared_ops(), {opening.max_memory});
  if (opening.checkpoint && opening.restore)
    model.restore(load_checkpoint(*opening.checkpoint, {opening.max_memory}));
  return open_model(std::move(model), opening);
}

Session open_graph(GraphHandle& graph, const NamedValues& inputs, const NamedValues& outputs) {
  const auto names_of = [&](const NamedValues& values) -> NameMap {
    if (!values) return std::nullopt;
    std::map<std::string, std::string> names;
    for (const auto& [key, value] : *values) names[key] = graph.unwrap(value).name();
    return names;
  };
  return open_model(Model(graph.finished()),
                    {.inputs = names_of(inputs), .outputs = names_of(outputs)})
      .with_variables(graph.variables, graph.initialisers);
}

std::pair<Ports, Ports> ports_of(const Session& session, const Model::Signature& signature) {
  const auto typed = [&](const std::map<std::string, std::string>& names) {
    Ports ports;
    for (const auto& [key, name] : names)
      ports[key] = {name, declared_type(session.graph().value(name))};
    return ports;
  };
  return {typed(signature.inputs), typed(signature.outputs)};
}

/// A string by which the session finds the same thing.
std::string name_for(const Session& session, const Reference& reference) {
  if (const auto* text = std::get_if<std::string>(&reference)) return *text;
  const Node& node = find_node(session, reference);
  if (node.output_count() == 0) return node.name();
  const Value value = find_input(session, reference);
  const bool is_shadowed =
      session.input(value.name()) != value || session.output(value.name()) != value;
  return is_shadowed ? fmt::format("{}:{}", node.name(), value.port()) : value.name();
}

/// A session with the signature of that key, if the model has one.
Session preferring(const std::string& key, Model model) {
  const SessionOptions options{.signature = model.signatures().contains(key) ? key : ""};
  return Session(std::move(model), options);
}

Session converted(const Session& session, Form form, const Strings& keep, bool freeze) {
  return freeze ? session.with_graph(session.convert(form, keep), keep)
                : preferring(session.signature_key(), session.converted_model(form, keep));
}

Session extracted(const Session& session, const Strings& keep, const Strings& inputs,
                  const FeedPairs& constants, bool freeze) {
  ExtractOptions options{.inputs = {inputs.begin(), inputs.end()}};
  Borrower borrow;
  for (const auto& [name, value] : constants) {
    options.constants.push_back(
        {name_for(session, name), borrow_for(find_input(session, name), value, borrow).owned()});
  }
  const ReleasedGil gil;
  return freeze ? session.with_graph(session.extract(keep, options), keep)
                : preferring(session.signature_key(), session.extracted_model(keep, options));
}

std::pair<Session, std::vector<Session::Derivative>> differentiated(
    const Session& session, const std::string& of, const Strings& wrt,
    const DerivativeOptions& options, bool freeze) {
  if (!freeze) {
    auto [model, derivatives] = session.differentiated_model(of, wrt, options);
    return {preferring(options.prefix, std::move(model)), std::move(derivatives)};
  }
  auto [graph, derivatives] = session.differentiate(of, wrt, options);
  Strings outputs = {of};
  for (const Session::Derivative& derivative : derivatives) {
    if (graph.node(derivative.name).op() != "Placeholder") outputs.push_back(derivative.name);
  }
  return {session.with_graph(std::move(graph), outputs), std::move(derivatives)};
}

void write_checkpoint(const Session& session, const State& state, const fs::path& prefix) {
  const Checkpoint checkpoint = session.model().checkpoint(state);
  if (checkpoint.empty()) throw Error("no variable has a value to save");
  save_checkpoint(checkpoint, prefix);
}

void assign_variable(const Session& session, State& state, const std::string& name,
                     const ArrayLike& value) {
  const ValueType type = session.variable_type(name);
  const Tensor tensor = to_constant(value, type.dtype);
  if (!type.shape.is_compatible_with(tensor.shape())) {
    throw Error(fmt::format("the variable '{}' has the shape {}, but is given {}", name,
                            to_string(type.shape), describe(tensor)));
  }
  state.set(name, tensor);
}

void bind_plain_types(nb::module_& module) {
  nb::class_<Port>(module, "Port", "An input or an output of a model.")
      .def_ro("name", &Port::name, "Its name in the graph.")
      .def_prop_ro("dtype", [](const Port& port) { return from_dtype(port.type.dtype); })
      .def_prop_ro("shape", [](const Port& port) { return from_shape(port.type.shape); })
      .def("__repr__", [](const Port& port) {
        return to_text(fmt::format("<Port '{}': {}{}>", port.name, to_string(port.type.dtype),
                                   to_string(port.type.shape)));
      });
  nb::class_<Session::Derivative>(module, "Derivative")
      .def_ro("source", &Session::Derivative::source)
      .def_ro("is_connected", &Session::Derivative::is_connected);
  nb::class_<Opening>(module, "Opening")
      .def(nb::init<std::optional<fs::path>, bool, std::size_t, std::string, Strings, NameMap,
                    NameMap>(),
           "checkpoint"_a.none(), "restore"_a, "max_memory"_a, "signature"_a, "initialisers"_a,
           "inputs"_a.none(), "outputs"_a.none());
  nb::class_<State>(module, "State")
      .def("copy", [](const State& state) { return state; })
      .def("names", &State::names)
      .def("contains", &State::contains)
      .def("get",
           [](const State& state, std::string_view name) { return to_array(state.get(name)); });
}

void add_descriptions(nb::class_<Session>& sessions) {
  sessions
      .def("graph",
           [](const Session& self, const State& variables) {
             auto graph = std::make_shared<GraphHandle>(self.graph());
             graph->variables = variables;
             return graph;
           })
      .def("node_count", [](const Session& self) { return self.graph().nodes().size(); })
      .def("name_for", &name_for)
      .def("default_outputs",
           [](const Session& self) {
             std::vector<Port> ports;
             for (const auto& [name, value] : self.default_outputs())
               ports.push_back({value.name(), value.type()});
             return ports;
           })
      .def("signature",
           [](const Session& self) { return ports_of(self, self.signature_to_call()); })
      .def("signatures",
           [](const Session& self) {
             std::map<std::string, std::pair<Ports, Ports>> all;
             for (const auto& [key, each] : self.model().signatures())
               all[key] = ports_of(self, each);
             return all;
           })
      .def("trainable_variables",
           [](const Session& self) { return self.model().trainable_variables(); })
      .def("unsupported_ops",
           [](const Session& self) { return summarize(self.graph()).unsupported_op_counts; });
}

}  // namespace

void bind_sessions(nb::module_& module) {
  bind_plain_types(module);
  nb::class_<Session> sessions(module, "Session");
  add_descriptions(sessions);
  sessions.def_static("from_file", &open_file, Released())
      .def_static("from_bytes", &open_bytes)
      .def_static("from_graph", &open_graph, "graph"_a, "inputs"_a.none(), "outputs"_a.none())
      .def("assign", &assign_variable)
      .def(
          "with_variables",
          [](const Session& self, const State& state) { return self.with_variables(state); },
          Released())
      .def("convert", &converted, Released())
      .def("extract", &extracted)
      .def("differentiate", &differentiated, Released())
      .def("graph_def",
           [](const Session& self, const Strings& keep) {
             const std::string bytes = without_gil([&] { return encode_graph(self.freeze(keep)); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def(
          "save_graph",
          [](const Session& self, const fs::path& path, const Strings& keep) {
            save_graph(self.freeze(keep), path);
          },
          Released())
      .def(
          "save_model",
          [](const Session& self, const fs::path& folder, const Strings& keep) {
            save_model(self.extracted_model(keep), folder);
          },
          Released())
      .def("save_checkpoint", &write_checkpoint, Released());
}

}  // namespace sluice::python
