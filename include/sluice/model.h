#pragma once

/// Models as TensorFlow saves them: a graph, with its signatures and its variables. Everything here
/// throws Error on bad input.

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/checkpoint.h>
#include <sluice/graph.h>
#include <sluice/state.h>

namespace sluice {

namespace detail {
struct ModelData;
}

/// What a GraphDef, a MetaGraph or a SavedModel holds. A move keeps every Value and Node valid.
class Model {
 public:
  /// One way to call the model. It maps the names that callers use to values of the graph.
  struct Signature {
    std::map<std::string, std::string> inputs, outputs;
  };

  /// A model without signatures, whose variables have no values yet.
  explicit Model(Graph graph);
  Model(const Model&) = delete;
  Model(Model&& other) noexcept;
  Model& operator=(const Model&) = delete;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  Graph& graph();
  const Graph& graph() const;

  const std::map<std::string, Signature>& signatures() const;
  /// The signature of that key. Without a key it is "serving_default", or else the only one, or
  /// else an empty one.
  const Signature& signature(std::string_view key = {}) const;
  /// Adds a signature, or replaces one. Throws Error if the graph lacks one of its values.
  void set_signature(const std::string& key, Signature signature);
  /// Looks a name up in the signature, and then in the graph. If the signature has both an input
  /// and an output of that name, input() gives the input and output() the output.
  Value input(std::string_view name, std::string_view signature_key = {}) const;
  Value output(std::string_view name, std::string_view signature_key = {}) const;

  /// The node that a SavedModel asks to have run once its variables are restored, or null. Parts
  /// that need a feed, an op that is not registered, or a file that is not an asset, are left out,
  /// and the variables that those would write are not restored.
  const Node* initialiser() const;

  /// The values and tables that have been restored, and the assets. Give a copy to each executor,
  /// or to each stream of runs.
  const State& variables() const;
  /// The names, in order, of those that the file marks as trainable; if it does not say, as a
  /// GraphDef does not, of all that hold floats.
  std::vector<std::string> trainable_variables() const;
  /// Replaces variables() by the checkpoint's tensors; a variable that it lacks has no value.
  /// Throws Error, and changes nothing, if a tensor does not fit its variable, or if none is found.
  void restore(const Checkpoint& checkpoint);
  /// The variables and tables of `state` under the keys by which TensorFlow restores this model,
  /// and the other entries of the checkpoint that was restored. An entry of an unsupported type,
  /// such as variant, is an opaque variant, which can only be saved again.
  Checkpoint checkpoint(const State& state) const;

 private:
  friend struct detail::ModelData;
  std::unique_ptr<detail::ModelData> data_;
};

struct ModelOptions {
  /// The checkpoint to restore, as load_checkpoint() takes it; by default, a SavedModel's own.
  std::filesystem::path checkpoint = {};
  /// Whether to restore any.
  bool restore = true;
  /// The most bytes that the constants may hold, and likewise the checkpoint; 0 for the default.
  std::size_t max_memory = 0;
};

/// Reads a GraphDef, a MetaGraph or a SavedModel, binary or text, as load_graph() reads the first.
/// A SavedModel is named by its folder or its file, and gives the graph that is tagged "serve".
/// Its assets are read too; one that leads out of its folder is an Error.
Model load_model(const std::filesystem::path& path, const OpRegistry& ops,
                 const ModelOptions& options = {});
/// Likewise, from the bytes of such a file. Its variables are left for Model::restore(),
/// and it has no assets.
Model decode_model(std::string_view bytes, const OpRegistry& ops, const LoadOptions& options = {});

/// Writes a SavedModel that TensorFlow 2 loads, with the model's signatures, variables and assets.
/// The variables must be resources; Session::converted_model() makes them so.
///
/// The folder is made if it is missing, and must otherwise be empty or hold a SavedModel. The files
/// are written all or nothing, as by write_files().
void save_model(const Model& model, const std::filesystem::path& folder,
                const std::stop_token& stop = {});

/// The part of a graph that the nodes in `keep` need, with a constant in place of each variable
/// that has a value in `variables`. Nodes keep their names. Throws Error, naming the node, if one
/// that is needed may write such a variable; Session::freeze() allows that.
Graph freeze(const Graph& graph, const State& variables, const Dependencies& keep);

/// The node that TensorFlow must run first in a saved copy of this graph, to give their initial
/// values to the variables that Session::freeze() left. Saving adds it. Empty if none is needed.
std::string tensorflow_initialiser(const Graph& graph);

}  // namespace sluice
