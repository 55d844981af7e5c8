#pragma once

/// The ops of a registry, by the types that they take and give.

#include <map>
#include <string>
#include <vector>

#include <sluice/registry.h>

namespace sluice::fuzz {

/// Each type is what follows the name in an OpDef: "int32", "T", "N * T" and so on.
struct Signature {
  std::vector<std::string> inputs, outputs;

  friend auto operator<=>(const Signature&, const Signature&) = default;
};

class Signatures {
 public:
  explicit Signatures(const OpRegistry& ops) : ops_(ops) {
    for (const std::string& name : ops.names()) {
      const Signature signature = of(*ops.find(name));
      by_signature_[signature].push_back(name);
      if (!signature.inputs.empty() && !signature.outputs.empty()) transformers_.push_back(name);
    }
  }

  static Signature of(const OpDef& op) { return {types_in(op.inputs), types_in(op.outputs)}; }

  const OpDef* find(const std::string& name) const { return ops_.find(name); }
  /// The ops with the same signature, itself included.
  const std::vector<std::string>& like(const OpDef& op) const { return by_signature_.at(of(op)); }
  /// The ops that have both inputs and outputs.
  const std::vector<std::string>& transformers() const { return transformers_; }

 private:
  static std::vector<std::string> types_in(std::vector<std::string> args) {
    for (std::string& arg : args) arg.erase(0, arg.find(": ") + 2);
    return args;
  }

  OpRegistry ops_;
  std::map<Signature, std::vector<std::string>> by_signature_;
  std::vector<std::string> transformers_;
};

}  // namespace sluice::fuzz
