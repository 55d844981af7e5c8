#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sluice/executor.h>
#include <sluice/state.h>

#include "mpi/world.h"

namespace sluice::cli {

/// Something that must be the same on every rank, as "--init", and its value on this one.
struct Setting {
  std::string name, value;
};

/// The processes that share a run: those that mpirun started, or else just this one.
///
/// A rank that fails exits without calling MPI_Finalize, which makes mpirun end all the others.
class Ranks {
 public:
  /// Throws Error if MPI is wanted, but the command's module for it cannot be loaded.
  /// The timeout and the stop token of `limits` end each wait between runs.
  Ranks(bool uses_mpi, const RunOptions& limits);
  /// Waits for the others, unless an exception is on its way.
  ~Ranks();

  /// Null without MPI.
  Rendezvous* rendezvous() const { return world_.get(); }
  /// Tells whether this is the one that gives the results.
  bool is_first() const { return !world_ || world_->rank() == 0; }

  // Every rank must call these, between runs.

  /// Throws Error, naming the setting, if one differs from the first rank's.
  void expect_same(const std::vector<Setting>& settings) const;
  /// Gives every rank the first rank's value, so that all take the same branch.
  bool agree(bool choice) const { return broadcast(choice ? "yes" : "no") == "yes"; }
  /// Brings to the first rank's `state` the variables that the others have changed since `start`.
  void gather(const State& start, State& state) const;

 private:
  /// The first rank's message.
  std::string broadcast(const std::string& message) const;
  std::string next_message() const;
  /// A barrier, which also keeps the messages here apart from those of the next run.
  void wait_for_all() const;
  void wait_until(const std::function<bool()>& is_done) const;

  std::unique_ptr<World> world_;
  RunOptions limits_;
};

}  // namespace sluice::cli
