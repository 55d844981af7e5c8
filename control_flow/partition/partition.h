#pragma once

/// Cuts a v1 function into tasks that share nothing but its arguments.

#include <cstdint>

#include "control_flow/partition/placement.h"

namespace sluice {

/// The attrs of `_Send` and `_Recv`: a number that only the two of a pair share, and the task of
/// the other.
inline constexpr std::string_view edge_attr = "edge";
inline constexpr std::string_view peer_attr = "peer";

inline bool is_transfer(const Node* node) {
  return role_of(*node) == Role::send || role_of(*node) == Role::receive;
}

/// The same function with its tasks side by side, and every node's device naming its task. It must
/// have been lowered and pruned. The result will join `owner`.
///
/// An edge between tasks becomes a `_Send` and a `_Recv`. Both fire once in every iteration of
/// their frame, and dead tokens cross too. A loop that spans tasks becomes a frame "NAME@TASK" on
/// each, in which a *control loop* follows the loop's predicate and starts that task's Recvs.
Function partitioned(const Function& function, const Homes& homes, Graph& owner);

/// One task of a partitioned function, with all the arguments. Only task 0 has the results. Throws
/// Error if any node is on a task beyond the first `task_count`.
Function part_of(const Function& whole, int task, int task_count, Graph& owner);

/// A number that is the same wherever one function has been partitioned in one way.
std::uint64_t fingerprint_of(const Function& whole);

}  // namespace sluice
