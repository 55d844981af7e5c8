#include <sluice/gradients.h>

namespace sluice {

void GradientRules::add(const std::string& op, GradientRule rule) {
  rules_.insert_or_assign(op, std::move(rule));
  custom_.insert(op);
}

const GradientRule* GradientRules::find(std::string_view op) const {
  const auto found = rules_.find(op);
  return found == rules_.end() ? nullptr : &found->second;
}

}  // namespace sluice
