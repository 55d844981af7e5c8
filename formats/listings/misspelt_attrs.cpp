#include "formats/listings/misspelt_attrs.h"

#include <algorithm>
#include <cctype>

#include <boost/algorithm/string/predicate.hpp>

#include "core/support/errors.h"

namespace sluice {
namespace {

/// Tells whether an attr gives the type or the count of an argument, as in "values: Ref(N * T)".
bool is_in_signature(const OpDef& op, const std::string& attr) {
  const auto names_it = [&](const std::string& arg) {
    std::string words = arg.substr(arg.find(':')) + ' ';
    std::ranges::replace_if(
        words, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; },
        ' ');
    return words.find(' ' + attr + ' ') != std::string::npos;
  };
  return std::ranges::any_of(op.inputs, names_it) || std::ranges::any_of(op.outputs, names_it);
}

bool is_typo_of(const std::string& misspelt, const std::string& name) {
  NearestName nearest(misspelt);
  nearest.consider(name);
  return !nearest.best().empty();
}

/// The attr that was meant, or an empty string.
std::string attr_meant_by(const std::string& given, const OpDef& op, const Attrs& attrs) {
  NearestName nearest(given);
  std::string meant;
  for (const auto& [name, usual] : op.defaults) {
    const bool differs_in_kind =
        attrs.find(given)->get_if<DType>() != nullptr && usual.get_if<DType>() == nullptr;
    if (attrs.find(name) != nullptr || differs_in_kind) continue;
    // The shorter name sets how far apart they may be: grad_x is not a typo of adj_x.
    const bool is_near = is_typo_of(given, name) && is_typo_of(name, given);
    const bool is_abbreviation = given.size() >= 3 && boost::istarts_with(name, given);
    if (!is_near && !is_abbreviation) continue;
    nearest.consider(name);
    if (meant.empty() || nearest.best() == name) meant = name;
  }
  return meant;
}

}  // namespace

std::vector<MisspeltAttr> find_misspelt_attrs(const OpDef& op, const Attrs& attrs) {
  std::vector<MisspeltAttr> found;
  for (const auto& [name, value] : attrs) {
    if (name.starts_with('_') || op.defaults.find(name) != nullptr || is_in_signature(op, name)) {
      continue;
    }
    std::string meant = attr_meant_by(name, op, attrs);
    if (!meant.empty()) found.push_back({name, std::move(meant)});
  }
  return found;
}

}  // namespace sluice
