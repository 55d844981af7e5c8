#include "formats/models/trainable.h"

#include "formats/models/saver.h"
#include "sluice_model.pb.h"

namespace sluice {

Trainable::Trainable(const proto::MetaGraph& message) {
  if (const auto& objects = message.object_graph_def().nodes(); !objects.empty()) {
    objects_.emplace();
    for (int id = 0; id < objects.size(); ++id) {
      if (objects[id].variable().trainable()) objects_->insert(id);
    }
    return;
  }
  for (const auto& collection : message.collection_def()) {
    const bool is_trainable = collection.key() == "trainable_variables";
    if (!is_trainable && collection.key() != "variables") continue;
    if (!nodes_) nodes_.emplace();
    if (!is_trainable) continue;
    const auto add = [&](const std::string& name) {
      nodes_->insert(name.substr(0, name.find(':')));
    };
    // The oldest files list names in place of messages.
    for (const std::string& name : collection.value().node_list().value()) add(name);
    for (const std::string& bytes : collection.value().bytes_list().value()) {
      if (proto::Variable variable; variable.ParseFromString(bytes)) add(variable.variable_name());
    }
  }
}

void Trainable::match(const Checkpoint& checkpoint) {
  const std::vector<std::vector<SavedAttribute>> objects = saved_objects(checkpoint);
  if (!objects_ || objects.empty()) return;
  keys_.emplace();
  for (const int id : *objects_) {
    if (id >= std::ssize(objects)) continue;
    for (const SavedAttribute& attribute : objects[id]) keys_->insert(attribute.key);
  }
}

std::optional<bool> Trainable::includes(const Node& variable, const std::string& key) const {
  if (nodes_) return nodes_->contains(variable.name());
  return keys_ ? std::optional(keys_->contains(key)) : std::nullopt;
}

}  // namespace sluice
