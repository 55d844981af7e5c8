#pragma once

#include <optional>
#include <string>

#include "editable_graph.h"
#include "literals.h"
#include "signatures.h"

namespace sluice::fuzz {

/// The value that the graph fuzzer fetches. Edits leave its name alone.
inline constexpr const char* result_name = "y";
/// Marks a node whose first output is fed, though it is not a placeholder.
inline constexpr const char* fed_attr = "_fed";

/// Edits a graph, or one of its functions, so that types still agree and no cycle appears. Most
/// mutants therefore load. It knows nothing of frames and branches, so many are wired wrongly.
class GraphMutator {
 public:
  GraphMutator(EditableGraph& graph, const Signatures& signatures, unsigned seed)
      : graph_(graph), signatures_(signatures), choose_(seed) {}

  /// Makes one edit, unless none can be found.
  void mutate();
  /// Puts another graph on an edge. Its placeholders take values of this one where they can.
  void splice(EditableGraph other);

 private:
  /// Each edit works on the chosen node, and returns false if it does not apply there.
  bool rewire();
  bool swap_op();
  bool insert_node();
  bool bypass();
  bool add_control_edge();
  bool drop_control_edge();
  bool change_type();
  bool change_attr();
  bool change_source();
  bool toggle_feed();

  bool choose_node();
  EditableNode& node() { return body_->nodes[position_]; }
  /// The position of one of the chosen node's data inputs, if it has one of a known type.
  std::optional<std::size_t> choose_input();
  /// A value that is listed before the chosen node, most often just before; empty if there is none.
  std::string earlier_value(const std::string& dtype);
  /// Likewise, or else a new constant, which waits for `pivot` so as to be in its frame.
  std::string operand(const std::string& dtype, const std::string& pivot);
  std::string insert_before(EditableNode added);
  std::string new_name();

  EditableGraph& graph_;
  const Signatures& signatures_;
  Chooser choose_;
  EditableBody* body_ = nullptr;
  std::size_t position_ = 0;
};

}  // namespace sluice::fuzz
