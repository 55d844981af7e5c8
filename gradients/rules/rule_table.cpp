#include <sluice/gradients.h>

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

void GradientRules::add(const std::string& op, GradientRule rule) {
  rules_.insert_or_assign(op, std::move(rule));
  custom_.insert(op);
}

const GradientRule* GradientRules::find(std::string_view op) const {
  const auto found = rules_.find(op);
  return found == rules_.end() ? nullptr : &found->second;
}

}  // namespace sluice
