#include <sluice/composite.h>

#include "core/support/errors.h"
#include "gradients/composites/checks.h"

namespace sluice {
namespace {

std::string kind_of(const detail::Outline& outline) {
  if (outline.composite != nullptr) return "a composite";
  if (!outline.keys) return "a tensor";
  return outline.keys->empty() ? "no parts" : fmt::format("the parts [{}]", joined(*outline.keys));
}

bool is_alike(const detail::Outline& a, const detail::Outline& b) {
  if (a.composite == nullptr || b.composite == nullptr)
    return a.composite == b.composite && a.keys == b.keys;
  return *a.composite == *b.composite;
}

}  // namespace

void detail::expect_seeds_like(const Outline& targets, const Outline& seeds,
                               const std::string& path) {
  if (!is_alike(targets, seeds)) {
    const bool are_composites = targets.composite != nullptr && seeds.composite != nullptr;
    throw error("at {} the targets have {}, but the seeds have {}", path.empty() ? "the top" : path,
                kind_of(targets), are_composites ? "one of another type" : kind_of(seeds))
        .with_fix("put the seeds together like the targets");
  }
  for (std::size_t i = 0; i < targets.parts.size(); ++i) {
    const std::string step = targets.keys ? fmt::format("[{}]", (*targets.keys)[i]) : "";
    expect_seeds_like(targets.parts[i], seeds.parts[i], path + step);
  }
}

std::vector<Feed> detail::add_feeds(std::vector<Feed> feeds, const Values& inputs,
                                    const std::vector<Tensor>& tensors) {
  Values fed;
  std::vector<std::string> names;
  for (const Value input : inputs)
    names.push_back(fed.emplace_back(checks::unchecked(input)).name());
  if (fed.size() != tensors.size()) {
    throw error("{} tensors were given for {} values", tensors.size(), fed.size())
        .with_fix(fmt::format("give one for each of [{}]", joined(names)));
  }
  for (std::size_t i = 0; i < fed.size(); ++i) feeds.push_back({fed[i], tensors[i]});
  return feeds;
}

}  // namespace sluice
