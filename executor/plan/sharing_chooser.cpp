#include "executor/plan/sharing_chooser.h"

namespace sluice {

void SharingChooser::note_run(std::int64_t work, Cost::Time time) {
  if (work == 0) return;
  QuickestRun& quickest = shares() ? shared_ : alone_;
  if (is_on_trial() && time < quickest.time) quickest = {time, work};
  if (++age_ < settled_runs + 2 * trial_runs) return;
  // Runs with inputs of other sizes cannot be compared.
  verdict_ = shared_.work != alone_.work || shared_.time < alone_.time;
  shared_ = alone_ = {};
  age_ = 0;
}

}  // namespace sluice
