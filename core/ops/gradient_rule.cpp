#include <sluice/gradient_rule.h>

#include "core/support/errors.h"

namespace sluice {

GradientRule GradientRule::for_one_output(std::function<Gradients(const Node&, Value)> build) {
  return [build = std::move(build)](const Node& node, const Gradients& outputs) {
    for (std::size_t port = 1; port < outputs.size(); ++port) {
      if (outputs[port]) throw error("its rule has no gradient for output {}", port);
    }
    return build(node, outputs.at(0));
  };
}

}  // namespace sluice
