#pragma once

#include <string>
#include <vector>

#include <sluice/registry.h>

namespace sluice {

struct MisspeltAttr {
  std::string given, meant;
};

/// The attrs that an op does not know, and whose names are near that of one which is left to its
/// default. Other unknown attrs are not reported, since TensorFlow has many that Sluice ignores.
std::vector<MisspeltAttr> find_misspelt_attrs(const OpDef& op, const Attrs& attrs);

}  // namespace sluice
