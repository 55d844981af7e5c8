#pragma once

#include <string>
#include <vector>

#include <sluice/error.h>

namespace sluice {

/// The iteration at which a recording is to start; see RecordOptions::from.
class StartingPoint {
 public:
  /// `frames` are the names of the run's frames. Throws Error if `from` names none of them.
  StartingPoint(Tag from, const std::vector<std::string>& frames);

  bool is_at(const Tag& tag) const;
  /// The Error for a run that has ended without coming to it.
  Error never_reached() const;

 private:
  Tag from_;
  /// For each part of `from_`, the frames that its name may stand for.
  std::vector<std::vector<std::string>> frames_;
};

}  // namespace sluice
