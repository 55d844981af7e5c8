#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace sluice {

/// A thread-safe pool of idle objects that are costly to construct.
template <class T>
class Pool {
 public:
  /// The most recently returned object, or null if there is none.
  std::unique_ptr<T> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<T> object = std::move(idle_.back());
    idle_.pop_back();
    return object;
  }

  void give_back(std::unique_ptr<T> object) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(object));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace sluice
