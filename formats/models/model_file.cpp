/// Models, from the bytes of their files.

#include <algorithm>

#include "core/graph/graph_data.h"
#include "core/objects/variable.h"
#include "core/support/errors.h"
#include "formats/checkpoints/whole_checkpoint.h"
#include "formats/graphs/graph_proto.h"
#include "formats/io/files.h"
#include "formats/models/graph_file.h"
#include "formats/models/meta_graph_gradients.h"
#include "formats/models/model_data.h"
#include "formats/models/signatures.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

using detail::ModelData;

/// A SavedModel of TensorFlow 2 names its initialiser in a signature of this key.
constexpr std::string_view initialiser_key = "__saved_model_init_op";

const Node* node_named(const Graph& graph, std::string_view name) {
  return graph.find(name.substr(0, name.find(':')));
}

/// The nodes of the first of these collections that has any. The tables' own initialisers count
/// only where the model has no other.
std::vector<std::string> initialisers_in_collections(const proto::MetaGraph& message) {
  for (const char* key : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    for (const auto& collection : message.collection_def()) {
      const auto& names = collection.value().node_list().value();
      if (collection.key() == key && !names.empty()) return {names.begin(), names.end()};
    }
  }
  return {};
}

/// One node that runs all of those named, or null if there are none.
const Node* node_for_all(Graph& graph, const std::vector<std::string>& names) {
  NodeSpec group{.op = "NoOp", .name = "initialise_tables"};
  for (const std::string& name : names) {
    if (const Node* node = node_named(graph, name)) group.after.emplace_back(*node);
  }
  if (group.after.size() < 2) return group.after.empty() ? nullptr : &group.after[0].node();
  return &data_of(graph).append(std::move(group));
}

/// `folder` is that of a SavedModel, if it is known.
Model read_meta_graph(const proto::MetaGraph& message, const OpRegistry& ops,
                      const LoadOptions& options,
                      const std::optional<std::filesystem::path>& folder) {
  Model model(read_graph(message.graph_def(), ops, options));
  apply_declared_gradients(message, model.graph());
  ModelData& data = ModelData::of(model);
  data.restore = node_named(data.graph, message.saver_def().restore_op_name());
  if (folder) data.assets = load_assets(message, *folder, data.graph, options, data.asset_nodes);
  data.trainable = Trainable(message);
  VariableTable::of(data.variables).set_assets(data.assets);
  std::vector<std::string> initialisers = initialisers_in_collections(message);
  for (const auto& entry : message.signature_def()) {
    if (entry.key() == initialiser_key) {
      for (const auto& port : entry.value().outputs()) initialisers = {port.value().name()};
      continue;
    }
    data.signatures[entry.key()] = read_signature(entry.value());
    data.signature_messages[entry.key()] = entry.value().SerializeAsString();
  }
  if (const Node* root = node_for_all(data.graph, initialisers)) {
    data.initialiser = split_initialiser(data.graph, *root, data.assets);
  }
  return model;
}

/// The graph for serving, and on no special device if there is a choice; or else the first.
const proto::MetaGraph& served_graph(const proto::SavedModel& message) {
  if (message.meta_graphs().empty()) {
    throw Error("it holds no graph").with_fix("copy or export the SavedModel again");
  }
  const auto unfitness = [](const proto::MetaGraph& graph) {
    const auto& tags = graph.meta_info_def().tags();
    return std::find(tags.begin(), tags.end(), "serve") != tags.end() ? tags.size() : INT32_MAX;
  };
  return *std::min_element(
      message.meta_graphs().begin(), message.meta_graphs().end(),
      [&](const auto& a, const auto& b) { return unfitness(a) < unfitness(b); });
}

Model read_model(const GraphFile& file, const OpRegistry& ops, const LoadOptions& options,
                 const std::optional<std::filesystem::path>& folder = {}) {
  google::protobuf::Arena arena;
  if (file.kind() == FileKind::saved_model) {
    return read_meta_graph(served_graph(file.parse<proto::SavedModel>(arena)), ops, options,
                           folder);
  }
  if (file.kind() == FileKind::meta_graph) {
    return read_meta_graph(file.parse<proto::MetaGraph>(arena), ops, options, {});
  }
  return Model(file.read_graph_def(ops, options));
}

/// Tells whether a SavedModel has variables or tables to restore from its own checkpoint.
bool has_saved_variables(Model& model, const std::filesystem::path& prefix) {
  const Node* restore = ModelData::of(model).restore;
  const std::vector<SavedVariable> variables = find_saved_variables(model.graph(), restore);
  if (std::error_code absent; restore == nullptr) {  // A Hub module has no saver.
    return !variables.empty() && std::filesystem::exists(prefix.string() + ".index", absent);
  }
  return std::ranges::any_of(variables, &SavedVariable::is_traced) ||
         std::ranges::any_of(find_saved_tables(model.graph(), restore), &SavedTable::is_traced);
}

/// Sets `checkpoint`, if it is empty, to that of a SavedModel that has one.
Model read_model_file(const std::filesystem::path& path, const OpRegistry& ops,
                      const LoadOptions& options, std::filesystem::path& checkpoint) try {
  const std::string bytes = read_file(path, max_graph_bytes);
  const GraphFile file(bytes);
  Model model = read_model(file, ops, options, path.parent_path());
  const std::filesystem::path own = path.parent_path() / "variables" / "variables";
  if (checkpoint.empty() && file.kind() == FileKind::saved_model &&
      has_saved_variables(model, own)) {
    checkpoint = own;
  }
  return model;
} catch (...) {
  throw failure_to_read(path);
}

}  // namespace

Model decode_model(std::string_view bytes, const OpRegistry& ops, const LoadOptions& options) {
  return read_model(GraphFile(bytes), ops, options);
}

Model load_model(const std::filesystem::path& path, const OpRegistry& ops,
                 const ModelOptions& options) {
  const LoadOptions limits{.max_memory = options.max_memory};
  std::filesystem::path checkpoint = options.checkpoint;
  Model model = read_model_file(graph_file_at(path), ops, limits, checkpoint);
  if (options.restore && !checkpoint.empty())
    model.restore(load_whole_checkpoint(checkpoint, limits));
  return model;
}

}  // namespace sluice
