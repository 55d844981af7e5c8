#pragma once

/// The nodes by which TensorFlow restores and saves a model's variables, and the collections by
/// which it finds them.

#include <string>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

namespace proto {
class MetaGraph;
}

struct VariableToSave {
  /// The name of its VarHandleOp as that is written, which is its key in the checkpoint too.
  std::string name;
  DType dtype;
  bool is_trainable;
};

/// The names of the new nodes start with `scope`.
void write_saver(const std::vector<VariableToSave>& variables, const std::string& scope,
                 proto::MetaGraph& message);

}  // namespace sluice
