#pragma once

/// Kernels that are written in other ops.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sluice/nest.h>
#include <sluice/registry.h>

namespace sluice {

/// A few nodes without state or control flow, which a kernel runs one after another.
class Subgraph {
 public:
  /// Adds the nodes to the graph of its inputs, whose shapes are unknown, and gives the outputs.
  using Formula = std::function<Values(const Values& inputs)>;

  /// It may use the ops of `owner`'s graph. Throws Error if a node has no kernel for its types.
  Subgraph(const Node& owner, const std::vector<DType>& input_types, const Formula& formula);
  /// A single node.
  Subgraph(const Node& owner, const std::vector<DType>& input_types, const std::string& op,
           const Attrs& attrs);

  std::vector<Tensor> operator()(const KernelCall& call, std::vector<Tensor> inputs) const;

 private:
  struct Step {
    Kernel kernel;
    std::vector<detail::InputSlot> inputs;
    std::size_t first_output, output_count;
  };

  void mark_last_uses();

  std::shared_ptr<Graph> graph_;  // A kernel may refer to its node.
  std::vector<Step> steps_;
  std::vector<std::uint32_t> results_;
  std::size_t slot_count_ = 0;
};

std::vector<DType> input_types_of(const Node& node);
/// All the inputs of a call, and all its outputs.
std::vector<Tensor> take_all_inputs(KernelCall& call);
void set_all_outputs(KernelCall& call, std::vector<Tensor> outputs);

/// The kernel that gives formula(the node, its inputs).
KernelMaker composite(Values (*formula)(const Node& node, const Values& inputs));

}  // namespace sluice
