#pragma once

/// Under which key a checkpoint holds each variable and table of a graph.

#include <optional>
#include <string>
#include <vector>

#include <sluice/checkpoint.h>

#include "formats/checkpoints/parts.h"

namespace sluice {

/// Where a checkpoint holds a variable's value.
struct SavedPlace {
  std::string key;
  /// Set if the variable is only a part of that tensor.
  std::optional<Box> box = {};
};

struct SavedVariable {
  const Node* node = nullptr;
  /// Its name in a State.
  std::string name;
  /// The places to look in, best first: those from which the graph itself restores it, and then
  /// its names, unless they are keys from which it restores another variable. There may be none.
  std::vector<SavedPlace> places;
  /// Whether the graph itself restores it.
  bool is_traced = false;
};

/// Each variable of a graph and its functions, once. The restoring nodes are traced from `restore`;
/// if that is null, all of them are. The last place to look is in `keys_by_name`.
std::vector<SavedVariable> find_saved_variables(
    const Graph& graph, const Node* restore,
    const std::map<std::string, std::string>& keys_by_name = {});

/// The two entries of a checkpoint that hold a lookup table.
struct SavedTable {
  const Node* node = nullptr;
  std::string of_keys, of_values;
  bool is_traced = false;
};

/// The tables that the graph restores, and any others that are mutable, outside its functions.
std::vector<SavedTable> find_saved_tables(const Graph& graph, const Node* restore);

struct SavedAttribute {
  std::string variable_name, key;
};
/// What each Python object holds, by its number, in a checkpoint that TensorFlow 2 wrote.
std::vector<std::vector<SavedAttribute>> saved_objects(const Checkpoint& checkpoint);

/// Keras 3 saves each weight twice. The graph uses the copy under "_all_variables", and
/// tf.saved_model.load the other, which has the same name and, in `former`, the same value. This
/// gives the second whatever the first has become.
void update_keras_copies(Checkpoint& checkpoint, const Checkpoint& former);

/// The keys of a checkpoint that TensorFlow 2 wrote, by the names that their variables had. Names
/// need not be unique there, and those that are not are left out.
std::map<std::string, std::string> keys_by_variable_name(const Checkpoint& checkpoint);

}  // namespace sluice
