#pragma once

#include <memory>

#include <sluice/state.h>

#include "mpi/world.h"

namespace sluice::cli {

/// The processes that share a job: those that mpirun started, or else just this one.
///
/// One that fails exits without taking its leave, upon which mpirun ends all the others.
class Ranks {
 public:
  /// Throws Error if MPI is wanted, but the command's module for it cannot be loaded.
  explicit Ranks(bool uses_mpi);
  /// Waits for the others, unless an exception is on its way.
  ~Ranks();

  /// Null without MPI.
  Rendezvous* rendezvous() const { return world_.get(); }
  /// Tells whether this is the one that gives the results.
  bool is_first() const { return !world_ || world_->rank() == 0; }

  // Every rank must call these, between runs.

  /// The first rank's opinion.
  bool agree(bool opinion) const { return world_ ? world_->broadcast(opinion) : opinion; }
  /// Brings to the first rank's `state` the variables that the others have changed since `start`.
  void gather(const State& start, State& state) const;

 private:
  std::unique_ptr<World> world_;
};

}  // namespace sluice::cli
