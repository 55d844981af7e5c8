#pragma once

#include <optional>
#include <set>
#include <string>

#include <sluice/checkpoint.h>

namespace sluice {

namespace proto {
class MetaGraph;
}

/// Which variables a file marks as trainable. TensorFlow 1 lists their nodes. TensorFlow 2 marks
/// Python objects, which only the checkpoint ties to the graph.
class Trainable {
 public:
  /// For a file that does not say.
  Trainable() = default;
  explicit Trainable(const proto::MetaGraph& message);
  explicit Trainable(std::set<std::string> nodes) : nodes_(std::move(nodes)) {}

  /// Finds the keys of the marked objects, if the checkpoint has the same objects as the file.
  void match(const Checkpoint& checkpoint);

  /// `key` is the one that the variable was restored from. Nothing, if the file does not say.
  std::optional<bool> includes(const Node& variable, const std::string& key) const;

 private:
  std::optional<std::set<std::string>> nodes_, keys_;
  std::optional<std::set<int>> objects_;
};

}  // namespace sluice
