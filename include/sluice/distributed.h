#pragma once

/// One graph, run as several tasks.
///
/// A node is placed on task K by a device that holds "/task:K". Devices matter only to an executor
/// that is `partitioned`, which gives the same bits as one that is not.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/graph.h>

namespace sluice {

/// While it lives, the nodes that are added to a graph, or to a body being built in it, get a
/// device, unless they name their own. Their gradients get the same one, whenever they are built.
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

/// Places each node, in the graph and in its functions, for whose name `task_for` gives a task. A
/// node that is named as the gradient of another, "PREFIX/NAME_grad/...", is first tried as NAME.
void place(Graph& graph, const std::function<std::optional<int>(std::string_view name)>& task_for);

/// What the graph becomes when it is cut into tasks, to be drawn or listed: lowered to v1, with a
/// `_Send` and a `_Recv` for each edge that crosses, and a control loop in each share of a loop. It
/// cannot be run. Throws Error as to_v1() does.
Graph partition(const Graph& graph);

/// Carries messages between processes, of which that of rank K runs task K.
///
/// Each process gives its end to an executor of the same graph, and all make the same runs, one at
/// a time, with the same feeds. Rank 0 gets the fetches, and the others get no tensors. A variable
/// is kept up to date only in the State of its own task.
///
/// No run returns until it has succeeded everywhere. So if one throws, the caller must end the
/// other processes, or leave them to their time limits; the executor will make no more runs.
///
/// The executor calls these one at a time, on any of its threads. None may wait for another
/// process, and any may throw.
class Rendezvous {
 public:
  virtual ~Rendezvous() = default;

  virtual int rank() const = 0;
  /// The number of processes.
  virtual int size() const = 0;

  /// Starts a message on its way to a task, which may be this one.
  virtual void send(int task, std::string message) = 0;
  /// A message that has come, if any has. They may come in any order.
  virtual std::optional<std::string> receive() = 0;
  /// A barrier, which is asked until it says that every process has come to it. Once it has, the
  /// next call is for a new one.
  virtual bool have_all_finished() = 0;
};

}  // namespace sluice
