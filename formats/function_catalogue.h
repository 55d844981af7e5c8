#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "formats/attr_proto.h"

namespace sluice {

/// The functions of a file, of which only those that something calls are read. A polymorphic one is
/// specialised afresh for each set of attrs that it is called with.
class FunctionCatalogue {
 public:
  /// Throws Error if two different functions have one name.
  explicit FunctionCatalogue(const proto::Library& library);

  bool contains(std::string_view name) const { return by_name_.contains(name); }
  /// The signature of the function that a call with these attrs runs, every argument of which is
  /// one value of a fixed type. The function, which must be contained, is now among those to be
  /// read.
  const proto::Signature& require(std::string_view name, const Repeated<proto::NamedAttr>& attrs);
  /// Each function that has been required, once; then null.
  const proto::Function* next_to_read();

 private:
  const proto::Function& specialised(const proto::Function& original,
                                     const Repeated<proto::NamedAttr>& attrs);

  std::unordered_map<std::string_view, const proto::Function*> by_name_;
  std::map<std::string, proto::Function> specialised_;  // By name and attrs.
  std::unordered_set<const proto::Function*> required_;
  std::deque<const proto::Function*> unread_;
};

}  // namespace sluice
