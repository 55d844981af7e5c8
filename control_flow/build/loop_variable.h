#pragma once

#include <functional>
#include <string>

#include <sluice/graph.h>

namespace sluice {

/// Emits the nodes of one variable of a v1 loop:
///
///     Enter -> Merge -> Switch -> Exit
///                ^        |
///                |      (body)
///                |        v
///                +-- NextIteration
///
/// It does so in steps, since the loop's predicate is computed from the Merge, which is called the
/// *header*, and the next value from the Switch.
class LoopVariable {
 public:
  /// Adds a node to the graph. This is where a caller applies its own scope, device or names.
  using Emit = std::function<const Node&(NodeSpec)>;

  /// Adds a header of that name after an Enter. Until close(), that Enter is both of its inputs.
  LoopVariable(Value entered, std::string name, Emit emit);
  /// Takes a header that exists.
  LoopVariable(const Node& header, std::string name, Emit emit);

  /// Adds the Switch. The loop goes round again when the predicate takes `side`.
  void add_switch(Value predicate, int side = 1);
  /// Likewise, with a Switch that exists.
  void use_switch(const Node& node, int side);
  /// Adds the NextIteration, and makes it the header's back edge.
  void close(Value next, Dependencies after = {}) const;
  /// Adds the Exit, and returns the variable's final value. It is named after `stem`, if given.
  Value exit(const std::string& stem = {}) const;

  const Node& header() const { return *header_; }
  bool is_open() const { return header_->input(0) == header_->input(1); }
  Value in_condition() const { return header_->output(); }
  /// Empty until there is a Switch.
  Value in_body() const { return in_body_; }
  /// What an Exit takes.
  Value leaving() const { return leaving_; }

 private:
  Emit emit_;
  std::string name_;
  const Node* header_;
  Value in_body_, leaving_;
};

}  // namespace sluice
