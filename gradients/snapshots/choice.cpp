#include "gradients/snapshots/choice.h"

#include "core/support/errors.h"

namespace sluice {
namespace {

void check_count(int count) {
  if (count >= 0) return;
  throw error("a loop cannot keep {} snapshots", count).with_fix("give 0 to keep every trip");
}

}  // namespace

SnapshotChoice::SnapshotChoice(const GradientOptions& options)
    : usual_(options.snapshots), by_loop_(options.loop_snapshots) {
  check_count(usual_);
  for (const auto& [name, count] : by_loop_) check_count(count);
}

int SnapshotChoice::for_loop(const std::string& name) {
  seen_.insert(name);
  const auto own = by_loop_.find(name);
  return own != by_loop_.end() ? own->second : usual_;
}

void SnapshotChoice::check_names() const {
  for (const auto& [name, count] : by_loop_) {
    if (seen_.contains(name)) continue;
    throw error("snapshots are asked of '{}', but the gradient comes to no loop of that name", name)
        .with_fix(seen_.empty() ? "leave them out, as it comes to no loop at all"
                                : fmt::format("choose among '{}'", joined(seen_, "', '")));
  }
}

}  // namespace sluice
