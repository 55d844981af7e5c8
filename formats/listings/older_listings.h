#pragma once

/// The first release listed an op that it lacked with outputs that it had only guessed: as many as
/// were used, without shapes, and in a function numbered in the order of their names.

#include <sluice/registry.h>

#include "formats/listings/listing_line.h"

namespace sluice {

/// Tells from a listing's nodes whether it may hold such guesses about ops that are standard now.
class GuessedOutputs {
 public:
  void consider(const ListedLine& node, bool is_in_function, const OpRegistry& ops);

  bool are_possible() const { return has_recent_op_ && !has_later_line_; }
  /// Throws Error if outputs could be mistaken for each other, with no fault in any type.
  void expect_unambiguous() const;

 private:
  bool has_recent_op_ = false, has_later_line_ = false;
  std::string ambiguous_node_;
};

}  // namespace sluice
