#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include <sluice/registry.h>

#include "formats/tensors/attr_proto.h"

namespace sluice {

/// The functions of a file, of which only those that something calls are read. A polymorphic one is
/// specialised afresh for each set of attrs that it is called with.
class FunctionCatalogue {
 public:
  /// Throws Error if two different functions have one name.
  explicit FunctionCatalogue(const proto::Library& library);

  bool contains(std::string_view name) const { return by_name_.contains(name); }
  const proto::Signature& signature_of(std::string_view name) const {
    return by_name_.at(name)->signature();
  }
  /// The signature of the function that a call with these attrs runs, every argument of which is
  /// one value of a fixed type. The function, which must be contained, is now among those to be
  /// read.
  const proto::Signature& require(std::string_view name, const Repeated<proto::NamedAttr>& attrs);
  /// Likewise for a node whose op is the function's name. Such a call runs all of the function's
  /// stateful nodes, so if there may be any, it gets a copy that runs_all_effects().
  const proto::Signature& require_directly(std::string_view name,
                                           const Repeated<proto::NamedAttr>& attrs,
                                           const OpRegistry& ops);
  bool runs_all_effects(const proto::Function& function) const {
    return running_all_effects_.contains(&function);
  }
  /// The name of the function that the library pairs with this one as its gradient, or null.
  const std::string* gradient_of(std::string_view name) const;
  /// Likewise, the one that it holds for a custom gradient's rule.
  const std::string* registered_for(std::string_view rule) const;
  /// Each function that has been required, once; then null.
  const proto::Function* next_to_read();

 private:
  using Names = std::unordered_map<std::string_view, const std::string*>;

  const proto::Function& resolve(std::string_view name, const Repeated<proto::NamedAttr>& attrs);
  const proto::Signature& enqueue(const proto::Function& function);
  const proto::Function& specialised(const proto::Function& original,
                                     const Repeated<proto::NamedAttr>& attrs);
  void add_under_fresh_name(proto::Function& copy, const std::string& stem);

  std::unordered_map<std::string_view, const proto::Function*> by_name_;
  std::map<std::string, proto::Function> specialised_;                 // By name and attrs.
  std::map<const proto::Function*, proto::Function> called_directly_;  // By the original.
  std::unordered_set<const proto::Function*> required_, running_all_effects_;
  Names gradients_, registered_;
  std::deque<const proto::Function*> unread_;
};

}  // namespace sluice
