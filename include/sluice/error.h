#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace sluice {

/// One iteration of one loop.
struct FrameIteration {
  std::string frame;
  std::int64_t iteration = 0;

  friend bool operator==(const FrameIteration&, const FrameIteration&) = default;
};

/// Where a token is: the iteration of each loop around it, outermost first. Empty at the root.
using Tag = std::vector<FrameIteration>;

/// Gives "frame 'outer' iteration 2 > frame 'inner' iteration 7".
std::string to_string(const Tag& tag);

/// Every failure that Sluice reports. what() says where, what was found and what to do; each part
/// is also a field, so that no caller has to parse text.
class Error : public std::exception {
 public:
  enum class Kind {
    invalid,        ///< A bad graph, file, feed or argument.
    out_of_memory,  ///< The memory limit would have been passed.
    timed_out,      ///< The time limit or the deadline has passed.
    stopped,        ///< The stop token asked for it.
  };

  explicit Error(std::string problem, Kind kind = Kind::invalid);

  /// A copy that also says what to do.
  [[nodiscard]] Error with_fix(std::string fix) const;
  /// A copy that blames a node, unless one is blamed already.
  [[nodiscard]] Error at_node(std::string node, std::string op) const;
  /// A copy placed inside the given loops, outside any that it names already.
  [[nodiscard]] Error inside(const Tag& outer) const;
  /// A copy whose problem is reworded, usually to add context: "line 7: " and the old problem.
  /// Every other field is kept, and this error becomes its cause().
  [[nodiscard]] Error with_problem(std::string problem) const;

  Kind kind() const { return kind_; }
  const std::string& problem() const { return problem_; }
  const std::string& fix() const { return fix_; }
  /// The node at fault and its op; empty if there is none.
  const std::string& node() const { return node_; }
  const std::string& op() const { return op_; }
  const Tag& tag() const { return tag_; }
  /// The error as it was before with_problem() last reworded it; null if it never did.
  const Error* cause() const { return cause_.get(); }

  const char* what() const noexcept override { return message_.c_str(); }

 private:
  void compose();

  Kind kind_;
  std::string problem_, fix_, node_, op_, message_;
  Tag tag_;
  std::shared_ptr<const Error> cause_;
};

}  // namespace sluice
