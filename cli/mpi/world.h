#pragma once

/// What the command gets from its MPI module. That is loaded only for --mpi, so that the command
/// neither links nor needs MPI. The module in turn uses nothing of the library but this interface.

#include <sluice/distributed.h>

namespace sluice::cli {

/// The processes that mpirun started. The messages of each come in the order in which it sent them.
class World : public Rendezvous {
 public:
  /// Calls MPI_Finalize, which waits for every rank. Nothing may be called afterwards.
  virtual void leave() = 0;
};

/// Starts MPI, which a process can do only once. The caller owns the result.
extern "C" World* sluice_join_world();

}  // namespace sluice::cli
