#pragma once

#include <sluice/model.h>

#include "formats/models/assets.h"
#include "formats/models/initialiser.h"
#include "formats/models/saver.h"

namespace sluice::detail {

/// The inside of a Model.
struct ModelData {
  explicit ModelData(Graph given) : graph(std::move(given)) {}
  static ModelData& of(Model& model) { return *model.data_; }

  Graph graph;
  std::map<std::string, Model::Signature> signatures;
  Initialiser initialiser;
  /// The node by which TensorFlow restores the variables, if the file says.
  const Node* restore = nullptr;
  Assets assets;
  State variables;
  /// Where the restored checkpoint held each variable, by its name, and what else it held.
  std::map<std::string, SavedPlace> restored_from;
  Checkpoint leftovers;
  /// The saved values, by name, that the initialiser would have replaced if it could run.
  std::map<std::string, Tensor> withheld;
};

}  // namespace sluice::detail
