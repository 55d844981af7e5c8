#pragma once

/// How every verb reads the model that it is given, and makes a graph of it that stands alone.

#include <string>
#include <vector>

#include <sluice/model.h>

#include "verb.h"

namespace sluice::cli {

/// GRAPH, --checkpoint, --signature and --place, and then the verb's own options.
std::vector<Option> source_options(const std::vector<Option>& more = {});

/// A value, with the name by which the user knows it.
struct NamedValue {
  std::string name;
  Value value;
};

/// The model that a command line names, with its variables restored and its signature chosen.
class Source {
 public:
  /// Loads the file that the `positional` argument names. The options' checkpoint is --checkpoint.
  explicit Source(const Arguments& arguments, ModelOptions options = {},
                  const std::string& positional = "GRAPH");

  const Model& model() const { return model_; }
  const Graph& graph() const { return model_.graph(); }
  Graph& graph() { return model_.graph(); }
  const Model::Signature& signature() const { return model_.signature(signature_key_); }

  /// What a NAME stands for, where a value is given and where one is asked for.
  Value input(const std::string& name) const { return model_.input(name, signature_key_); }
  Value output(const std::string& name) const { return model_.output(name, signature_key_); }
  /// The node that a NAME or a NODE stands for, which may have no outputs.
  const Node& node(const std::string& name) const;
  /// Likewise, as the graph's own name for it, which has a port if NAME stands for one.
  std::string graph_name(const std::string& name) const;
  /// The signature's outputs, or else the graph's sinks. Throws Error if there are none.
  std::vector<NamedValue> outputs() const;

  bool has_restored_variables() const { return !model_.variables().names().empty(); }
  /// The values with which a run starts: those restored, once the model's initialiser has run.
  State starting_variables() const;
  /// A graph that needs no checkpoint. If any variables have values, it is just what `keep` needs,
  /// or else outputs(), as freeze_unwritten() gives it; if none has, it is a copy.
  Graph frozen(const Dependencies& keep) const;
  /// Likewise, for a verb that will write all of the result. The signature's inputs stay beside
  /// `keep`, so that the model's feeds still fit, and say_how_to_start() is called.
  Graph standalone(const Dependencies& keep) const;

 private:
  Model model_;
  std::string signature_key_;
};

/// Says which node TensorFlow must run first, if the graph that is to be written needs one.
void say_how_to_start(const Graph& graph);

}  // namespace sluice::cli
