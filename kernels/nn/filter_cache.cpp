#include "kernels/nn/filter_cache.h"

#include "core/ops/run_context.h"
#include "core/values/storage.h"

namespace sluice {

bool FilterCache::holds(const Tensor& filter) const {
  return filter_.has_value() && filter_.data() == filter.data() &&
         filter_.shape() == filter.shape();
}

Tensor FilterCache::get(const KernelCall& call, const Tensor& filter, Key key,
                        const std::function<Tensor()>& prepare) {
  constexpr int most_changes = 3;
  // Elements that are borrowed may change unseen, and those inside the Tensor have no one address.
  if (TensorAccess::owner(filter) == nullptr) return prepare();
  std::unique_lock lock(mutex_);
  if (holds(filter)) {
    changes_in_a_row_ = 0;
    if (const auto found = forms_.find(key); found != forms_.end()) return found->second;
  } else if (changes_in_a_row_ <= most_changes) {
    forms_.clear();
    filter_ = ++changes_in_a_row_ <= most_changes ? filter : Tensor();
  }
  lock.unlock();
  Tensor prepared = prepare();
  const bool has_room = call.context().memory()->is_mostly_free();
  lock.lock();
  if (!has_room) {
    forms_.clear();
    filter_ = Tensor();
  }
  if (holds(filter)) forms_.emplace(key, prepared);
  return prepared;
}

}  // namespace sluice
