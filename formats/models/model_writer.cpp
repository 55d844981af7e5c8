/// Writes a SavedModel as TensorFlow 1 lays one out: a graph with a saver, and no Python objects.
/// TensorFlow 2 loads that.

#include <algorithm>

#include "core/graph/function.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"
#include "formats/graphs/graph_proto.h"
#include "formats/io/files.h"
#include "formats/io/new_folders.h"
#include "formats/models/graph_file.h"
#include "formats/models/model_data.h"
#include "formats/models/saver_writer.h"
#include "formats/models/signatures.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;
using detail::ModelData;

/// TensorFlow 2 makes one variable of each VarHandleOp outside the functions, and of nothing else.
std::vector<const Node*> variables_to_save(const Graph& graph, const Checkpoint& values) {
  std::vector<const Node*> nodes;
  std::set<std::string> names;
  for (const Node* node : with_called_nodes(graph, graph.nodes())) {
    if (!is_variable(*node) || !values.contains(variable_name(*node))) continue;
    if (node->op() != "VarHandleOp" || &node->graph() != &graph ||
        !names.insert(variable_name(*node)).second) {
      throw error_at(*node, "a saved variable must be a resource, with one node, outside functions")
          .with_fix(
              "make it before any loop, branch or function that uses it, and convert the model");
    }
    nodes.push_back(node);
  }
  return nodes;
}

/// "save", unless a node's name starts so.
std::string free_scope(const proto::Graph& graph) {
  for (std::string scope = "save";; scope += "_1") {
    const auto is_within = [&](const proto::Node& node) {
      return node.name().starts_with(scope + "/");
    };
    if (std::ranges::none_of(graph.node(), is_within)) return scope;
  }
}

class ModelWriter {
 public:
  explicit ModelWriter(const Model& model)
      : model_(model), data_(ModelData::of(model)), meta_(*message_.add_meta_graphs()) {}

  std::vector<FileToWrite> files_in(const fs::path& folder) && {
    message_.set_saved_model_schema_version(1);
    meta_.mutable_meta_info_def()->add_tags("serve");
    write_graph(model_.graph(), *meta_.mutable_graph_def());
    const std::string scope = free_scope(meta_.graph_def());
    write_signatures();
    write_initialiser(scope);
    std::vector<FileToWrite> files;
    if (const Checkpoint values = write_variables(scope); !values.empty())
      files = encode_checkpoint(values, folder / "variables" / "variables");
    write_assets(folder, files);
    check_graph_size(message_.ByteSizeLong());
    files.push_back({folder / "saved_model.pb", message_.SerializeAsString()});
    return files;
  }

 private:
  std::string written_name(const Node& node) const {
    return meta_.graph_def().node(node.id()).name();
  }

  void write_signatures() {
    for (const auto& [key, signature] : model_.signatures()) {
      proto::MetaGraph::NamedInterface& entry = *meta_.add_signature_def();
      entry.set_key(key);
      proto::Interface& message = *entry.mutable_value();
      message.ParseFromString(find_or(data_.signature_messages, key, ""));
      write_signature(signature, model_.graph(), meta_.graph_def(), message);
    }
  }

  /// It also fills the tables that carry their entries.
  void write_initialiser(const std::string& scope) {
    std::vector<std::string> parts;
    if (const Node* own = data_.initialiser.whole) parts.push_back("^" + written_name(*own));
    if (const std::string fills = tensorflow_initialiser(model_.graph()); !fills.empty())
      parts.push_back("^" + fills);
    if (parts.empty()) return;
    proto::MetaGraph::NamedCollection& collection = *meta_.add_collection_def();
    collection.set_key("saved_model_main_op");
    collection.mutable_value()->mutable_node_list()->add_value(
        add_node_message(*meta_.mutable_graph_def(), scope + "/initialise", "NoOp", parts));
  }

  Checkpoint write_variables(const std::string& scope) {
    const std::vector<std::string> trainable = model_.trainable_variables();
    Checkpoint by_name = data_.withheld;
    for (const std::string& name : model_.variables().names())
      by_name[name] = model_.variables().get(name);
    Checkpoint values;
    std::vector<VariableToSave> variables;
    for (const Node* node : variables_to_save(model_.graph(), by_name)) {
      const std::string name = variable_name(*node);
      const Tensor& value = values[written_name(*node)] = by_name.at(name);
      variables.push_back(
          {written_name(*node), value.dtype(), std::ranges::binary_search(trainable, name)});
    }
    write_saver(variables, scope, meta_);
    return values;
  }

  void write_assets(const fs::path& folder, std::vector<FileToWrite>& files) {
    for (const auto& [path, content] : data_.assets)
      files.push_back({folder / path, content.item<std::string>()});
    for (const auto& [name, path] : data_.asset_nodes) {
      const Node* node = model_.graph().find(name);
      if (node == nullptr) continue;
      proto::Asset& asset = *meta_.add_asset_file_def();
      asset.set_filename(fs::path(path).lexically_relative("assets").string());
      asset.mutable_tensor_info()->set_name(written_name(*node) + ":0");
    }
  }

  const Model& model_;
  const ModelData& data_;
  proto::SavedModel message_;
  proto::MetaGraph& meta_;
};

/// Other files would be taken for parts of the model, or be lost among them.
void check_may_hold_model(const fs::path& folder) {
  std::error_code absent;
  if (folder.empty()) throw Error("no folder is named");
  if (!fs::exists(folder, absent)) return;
  if (!fs::is_directory(folder, absent))
    throw Error("it is a file, and a SavedModel is a folder").with_fix("name a new folder");
  if (!fs::is_empty(folder, absent) && !fs::exists(folder / "saved_model.pb", absent))
    throw Error("it holds other files, and no SavedModel").with_fix("name a new folder");
}

}  // namespace

void save_model(const Model& model, const fs::path& folder, const std::stop_token& stop) try {
  check_may_hold_model(folder);
  const std::vector<FileToWrite> files = ModelWriter(model).files_in(folder);
  NewFolders folders;
  folders.make(folder);
  for (const FileToWrite& file : files) {
    const fs::path inside =
        file.path.lexically_normal().lexically_relative(folder.lexically_normal());
    if (*inside.begin() == "..") throw error("the asset '{}' leads out of it", inside.string());
    folders.make_below(folder, inside.parent_path());
  }
  write_files(files, stop);
  folders.keep();
} catch (const Error& failure) {
  throw in_context(fmt::format("cannot save the model in '{}'", folder.string()), failure);
}

}  // namespace sluice
