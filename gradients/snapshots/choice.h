#pragma once

#include <map>
#include <set>
#include <string>

#include <sluice/gradients.h>

namespace sluice {

/// How many snapshots each loop is to keep, as the GradientOptions say.
class SnapshotChoice {
 public:
  /// Throws Error for a negative count.
  explicit SnapshotChoice(const GradientOptions& options);

  /// The count for a loop that a gradient has come to; 0 if it is to keep every trip.
  int for_loop(const std::string& name);
  /// Throws Error if the options name a loop that for_loop() has not been asked about.
  void check_names() const;

 private:
  int usual_;
  std::map<std::string, int> by_loop_;
  std::set<std::string> seen_;
};

}  // namespace sluice
