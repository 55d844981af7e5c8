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
  /// A graph that needs no checkpoint, for a verb to transform or to write. If variables were
  /// restored, they are frozen into just what `keep` needs, or else outputs(); if not, it is a
  /// copy. A verb that may cut writes out of the graph does that first, and then calls freeze()
  /// itself.
  Graph standalone(const Dependencies& keep) const;

 private:
  Model model_;
  std::string signature_key_;
};

}  // namespace sluice::cli
