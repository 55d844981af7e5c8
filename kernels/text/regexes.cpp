/// Regular expressions, in the syntax of RE2. The Static ops have as attrs what the others take as
/// inputs.

#include <algorithm>
#include <memory>

#include <re2/re2.h>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

using Pattern = std::shared_ptr<const RE2>;

Pattern compiled_pattern(const std::string& text) {
  auto pattern = std::make_shared<const RE2>(text, RE2::Quiet);
  if (!pattern->ok()) throw error("'{}' is not a regular expression: {}", text, pattern->error());
  return pattern;
}

Tensor match_whole_strings(const KernelCall& call, const RE2& pattern) {
  return map_elements<std::string>(
      call, call.input(0), [&](const std::string& text) { return RE2::FullMatch(text, pattern); });
}

Tensor replace_matches(const KernelCall& call, const RE2& pattern, const std::string& rewrite,
                       bool replaces_all) {
  if (std::string fault; !pattern.CheckRewriteString(rewrite, &fault))
    throw error("'{}' cannot replace a match ({})", rewrite, fault);
  return map_elements<std::string>(call, call.input(0), [&](std::string text) {
    // RE2 builds the result where it cannot be counted, so the longest possible one must fit.
    call.context().memory()->check((text.size() + 1) * (2 * rewrite.size() + 1));
    if (replaces_all) {
      RE2::GlobalReplace(&text, pattern, rewrite);
    } else {
      RE2::Replace(&text, pattern, rewrite);
    }
    return text;
  });
}

Tensor match_fed_pattern(KernelCall& call) {
  return match_whole_strings(call, *compiled_pattern(read_text(call.input(1), "the pattern")));
}

Tensor replace_fed_pattern(KernelCall& call, bool replaces_all) {
  return replace_matches(call, *compiled_pattern(read_text(call.input(1), "the pattern")),
                         read_text(call.input(2), "the rewrite"), replaces_all);
}

Kernel static_match_kernel(const Node& node) {
  return [pattern = compiled_pattern(node.attr<std::string>("pattern"))](KernelCall& call) {
    return match_whole_strings(call, *pattern);
  };
}

Kernel static_replace_kernel(const Node& node) {
  return [pattern = compiled_pattern(node.attr<std::string>("pattern")),
          rewrite = node.attr<std::string>("rewrite"),
          replaces_all = node.attr<bool>("replace_global")](KernelCall& call) {
    return replace_matches(call, *pattern, rewrite, replaces_all);
  };
}

}  // namespace

void add_regex_ops(OpRegistry& ops) {
  const auto add = [&](OpDef op, KernelMaker kernel) {
    op.shape = same_shape_as<0>;
    op.kernel = std::move(kernel);
    ops.add(std::move(op));
  };
  const Attrs all = {{"replace_global", true}};
  add({"StaticRegexFullMatch", {"input: string"}, {"output: bool"}}, static_match_kernel);
  add({"RegexFullMatch", {"input: string", "pattern: string"}, {"output: bool"}},
      match_fed_pattern);
  add({"StaticRegexReplace", {"input: string"}, {"output: string"}, all}, static_replace_kernel);
  add({"RegexReplace",
       {"input: string", "pattern: string", "rewrite: string"},
       {"output: string"},
       all},
      with_attrs<replace_fed_pattern>("replace_global"));
}

}  // namespace sluice
