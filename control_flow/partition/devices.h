#pragma once

/// Converts between a task's number and a device string such as "/task:1".

#include <optional>
#include <string>

#include <sluice/graph.h>

namespace sluice {

/// Gives "/task:K". Throws Error if the task is negative.
std::string device_of_task(int task);

/// The task that a node's device names, if any. Throws Error if it is not a number that fits.
std::optional<int> task_named_by(const Node& node);

}  // namespace sluice
