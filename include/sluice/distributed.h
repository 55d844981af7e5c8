#pragma once

/// Runs one graph as several tasks, in one process or in many.
///
/// A node is placed on task K if its device string contains "/task:K". Only an executor with
/// `partitioned` set looks at devices, and its results are bit-identical to those of one without.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/graph.h>

namespace sluice {

/// Gives a device to every node that is added to the graph while this object lives, unless the node
/// names its own. The gradient of such a node gets the same device, even if it is built later.
class DeviceScope {
 public:
  DeviceScope(Graph& graph, std::string device);
  /// Throws Error if the task is negative.
  DeviceScope(Graph& graph, int task);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  detail::GraphData& graph_;
  std::string former_;
};

/// Calls `task_for` with the name of each node, in the graph and in its functions, and places the
/// node on the task that it returns. For a gradient node named "PREFIX/NAME_grad/...", NAME is
/// tried first.
void place(Graph& graph, const std::function<std::optional<int>(std::string_view name)>& task_for);

/// The partitioned graph, for drawing or listing; it cannot be run. It is lowered to v1, with a
/// `_Send` and a `_Recv` for each edge between tasks, and a control loop on each task that runs
/// part of a loop. Throws Error as to_v1() does.
Graph partition(const Graph& graph);

/// The transport between the processes of a distributed run. The process of rank K runs task K.
///
/// Each process gives its Rendezvous to an executor of the same graph. All must make the same runs,
/// one at a time, with the same feeds. Only rank 0 gets the fetches. A variable is up to date only
/// in the State of its own task.
///
/// A run returns only once it has succeeded on every rank. If it throws on one, the caller must end
/// the other processes or let them time out, and that executor cannot run again.
///
/// The executor never calls two of these methods at once, but may call them from any of its
/// threads. They must not block, and may throw.
class Rendezvous {
 public:
  virtual ~Rendezvous() = default;

  virtual int rank() const = 0;
  /// The number of processes.
  virtual int size() const = 0;

  /// Sends a message to a task, which may be this one, without waiting for it to arrive.
  virtual void send(int task, std::string message) = 0;
  /// Returns a message that has arrived, if there is one. Messages may arrive in any order.
  virtual std::optional<std::string> receive() = 0;
  /// A non-blocking barrier. The executor polls it until it returns true, which means that every
  /// process has called it. The call after that starts a new barrier.
  virtual bool have_all_finished() = 0;
};

}  // namespace sluice
