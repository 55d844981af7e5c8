#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include <sluice/async.h>
#include <sluice/distributed.h>

#include "executor/runtime/run.h"
#include "executor/transport/message.h"

namespace sluice {

/// Pairs the Sends and Recvs of one partitioned run, whichever comes first. It is thread-safe.
///
/// It has no thread of its own, which would compete with the kernels for a core: messages are
/// fetched between kernels, and by a run that has nothing else to do.
class Exchange {
 public:
  /// Throws Error if the executor's rendezvous is in use, or was left by a run that failed.
  Exchange(Resources& resources, std::uint64_t fingerprint);

  void send(const Node& node, const Tag& tag, const Tensor& token);
  /// Completes `done` with the token, once deliver() has found it.
  void receive(const Node& node, const Tag& tag, const Completion& done);
  /// Fetches the messages that have come. Throws Error if one is from another graph.
  void deliver();

  /// Delivers until `is_enough`, or until no Recv is waiting for another process.
  void deliver_until(const Run& run, const std::function<bool()>& is_enough);
  /// CompletionQueue for the run to have succeeded in every process.
  void finish(const Run& run);

 private:
  bool awaits_another_process();

  Resources& resources_;
  const std::uint64_t fingerprint_;
  const std::unique_ptr<Rendezvous> own_rendezvous_;

  std::mutex mutex_;  // Guards all that follows.
  Rendezvous& rendezvous_;
  std::map<TransferKey, Tensor> unclaimed_;
  std::map<TransferKey, Completion> waiting_;
};

}  // namespace sluice
