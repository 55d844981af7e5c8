#pragma once

#include <sluice/model.h>

#include "formats/models/assets.h"
#include "formats/models/initialiser.h"
#include "formats/models/saver.h"
#include "formats/models/trainable.h"

namespace sluice::detail {

/// The inside of a Model.
struct ModelData {
  explicit ModelData(Graph given) : graph(std::move(given)) {}
  static ModelData& of(Model& model) { return *model.data_; }
  static const ModelData& of(const Model& model) { return *model.data_; }

  Graph graph;
  std::map<std::string, Model::Signature> signatures;
  /// Each as the file had it, serialised.
  std::map<std::string, std::string> signature_messages;
  Trainable trainable;
  Initialiser initialiser;
  /// The node by which TensorFlow restores the variables, if the file says.
  const Node* restore = nullptr;
  Assets assets;
  AssetNodes asset_nodes;
  State variables;
  /// Where the restored checkpoint held each variable, by its name, and what else it held.
  std::map<std::string, SavedPlace> restored_from;
  Checkpoint leftovers;
  /// The saved values, by name, that the initialiser would have replaced if it could run.
  std::map<std::string, Tensor> withheld;
};

}  // namespace sluice::detail
